import grp
import json
import os

import pytest

from mien.clip import CLIP
from support import refusal, run_mien, until


def doctor(*arguments, **options):
    run = run_mien("doctor", "--json", *arguments, **options)
    report = json.loads(run.stdout)
    assert run.returncode == (not report["ok"]) == any(check["status"] == "fail" for check in report["checks"])
    assert all(check["remedy"] for check in report["checks"] if check["status"] in ("warn", "fail"))
    return {check["check"]: check for check in report["checks"]}


def with_status(checks, status):
    return {name for name, check in checks.items() if check["status"] == status}


def test_a_healthy_orin(simulate):
    simulate()
    checks = doctor()
    assert not with_status(checks, "fail")
    assert with_status(checks, "ok") >= {
        "runtime tensorrt",
        "mesh on tensorrt",
        "flow vpi",
        "jetson-stats",
        "GPU nodes",
    }
    assert checks["flow nvof"]["status"] == "skip"
    assert "R36" in checks["board"]["detail"]


def test_an_orin_with_everything_wrong(simulate, crashing_onnxruntime):
    simulate()
    crashing_onnxruntime()
    checks = doctor("/dev/video987", env={"SIM_TENSORRT": "8.6.2", "SIM_FAULTS": "reversed-flow no-jtop"})
    assert with_status(checks, "fail") >= {"runtime tensorrt", "flow vpi", "camera /dev/video987"}
    assert with_status(checks, "warn") >= {"runtime onnxruntime", "jetson-stats"}


def test_a_user_outside_the_device_nodes_group(simulate):
    node = simulate().host / "dev/nvmap"
    node.chmod(0o660)
    if os.geteuid() == 0:
        os.chown(node, 0, grp.getgrnam("video").gr_gid)
    check = doctor("--user=nobody")["GPU nodes"]
    assert check["status"] == "fail"
    assert f"usermod -aG {node.group()} nobody" in check["remedy"]
    assert "no user" in refusal("doctor", "--user=no such person")


@pytest.mark.parametrize("held", [True, False])
def test_a_camera_is_opened_only_if_no_daemon_holds_it(daemon, socket_path, held):
    if held:
        until(daemon(CLIP, "--loop")[1], "heartbeat", health="ok")
    check = doctor(CLIP, "--socket", socket_path)[f"camera {CLIP}"]
    assert check["status"] == "ok"
    assert ("the daemon's cam0" if held else "640x480") in check["detail"]


def test_a_damaged_bundle(bundle):
    (bundle / "displacement.npz").write_bytes(b"rot")
    assert "displacement.npz" in doctor("--model", bundle)["models"]["detail"]
