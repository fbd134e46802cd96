import asyncio
import random
import shutil
import subprocess
import sys
import threading
import time

import pytest

import mien
from mien.events import client, protocol
from mien.events.listener import listening
from mien.events.state import State
from serving import BOX, changes, serving
from support import until, wait_for


def smile(face, camera="a", label="happiness"):
    return [
        protocol.FaceFound(1, camera, face, BOX),
        protocol.Expression(2, camera, face, label, None, 2, 0.9, {}, BOX, None),
    ]


def story(events):
    return [
        (event.type, event.get("face"), event.get("label", event.get("reason"))) for event in events if "face" in event
    ]


@pytest.mark.parametrize("kind", [kind for kind in protocol.Message.__subclasses__() if kind.__name__ in vars(client)])
def test_the_typed_events_have_the_protocols_fields(kind):
    typed = client.Event.KINDS[kind.__struct_config__.tag]
    assert {*typed.__annotations__, "seq", "t_us"} == set(kind.__struct_fields__)


def test_a_restart_loses_the_old_faces_and_finds_the_new(socket_path):
    events = iter(mien.subscribe(socket_path))
    with serving(socket_path, smile(1), final=False):
        seen = until(events, "expression")
    assert isinstance(seen[-1], mien.Expression) and (seen[-1].confidence, seen[-1].inferred) == (0.9, True)
    seen += until(events, "bye")
    with serving(socket_path, smile(1, label="neutral")):
        seen += until(events, "expression")
    assert story([*seen, *events]) == [
        *[("face_found", 1, None), ("expression", 1, "happiness"), ("face_lost", 1, "disconnected")],
        *[("face_found", 1, None), ("expression", 1, "neutral"), ("face_lost", 1, "disconnected")],
    ]


@pytest.mark.parametrize("seed", range(4))
def test_events_and_state_stay_true_through_overflows(server, socket_path, seed):
    history, truth, told, snapshots = list(changes(seed, 3000)), State(), {}, 0
    chance = random.Random(seed)
    with mien.subscribe(socket_path) as events:
        while history:
            batch = [history.pop(0) for _ in range(min(chance.choice([1, 30, 900]), len(history)))]
            for change in batch:
                truth.apply(change)
            server.publish(batch)
            last = protocol.Camera(str(len(history)), "up")
            server.publish([last])
            time.sleep(0.02)
            heard = []
            while last.camera not in events.state.cameras:
                heard += events.poll()
            for event in heard:
                match event:
                    case mien.FaceFound(face=face):
                        assert told.setdefault(face, "new") == "new"
                        told[face] = None
                    case mien.Expression(face=face, previous=previous, label=label):
                        assert told[face] == previous
                        told[face] = label
                    case mien.FaceLost(face=face):
                        del told[face]
                    case mien.Snapshot():
                        snapshots += 1
            assert told == {face.face: face.label for face in truth.snapshot().faces}
            assert told == {number: face.label for number, face in events.state.faces.items()}
    assert snapshots > 1


def test_polling_never_waits_and_filters_apply(socket_path):
    with mien.subscribe(socket_path, camera="b", label=["neutral"], reconnect=True) as events:
        assert (events.poll(), events.state.health) == ([], None)
        history = [protocol.Camera("b", "up"), *smile(1, "a", "neutral"), *smile(2, "b", "neutral"), *smile(3, "b")]
        with serving(socket_path, history):
            assert story(wait_for(events.poll)) == [("expression", 2, "neutral")]
            assert (list(events.state.faces), events.state.cameras) == ([2, 3], {"b": "up"})
        wait_for(lambda: not events.poll() and not events.state.faces)
        assert not events.ended


@pytest.mark.parametrize(("wish", "known"), [({"label": "happy"}, "it has neutral"), ({"camera": "z"}, "it has a")])
def test_a_filter_that_could_never_match_is_refused(server, socket_path, wish, known):
    with pytest.raises(ValueError, match=known):
        list(mien.subscribe(socket_path, **wish))


def test_timeouts(server, socket_path):
    async def listen():
        return [event async for event in mien.subscribe(socket_path, timeout_s=1.2)]

    with pytest.raises(TimeoutError):
        asyncio.run(listen())
    with pytest.raises(TimeoutError):
        list(mien.subscribe(socket_path, timeout_s=0.05))
    with mien.subscribe(socket_path, label="neutral") as events:
        assert events.get(0.05) is None


def test_importing_it_loads_no_numpy():
    code = "import sys, mien, mien.cli; mien.subscribe('x'); sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_async_subscription(server, socket_path):
    async def listen():
        async for event in mien.subscribe(socket_path):
            if event.type == "snapshot":
                server.publish([protocol.FaceFound(5, "a", 7, BOX)])
            elif event.type == "face_found":
                return event
        return None

    event = asyncio.run(listen())
    assert (event.face, event["box"]) == (7, list(BOX))


def test_the_client_file_works_when_copied_alone(server, socket_path, tmp_path):
    shutil.copy(client.__file__, tmp_path / "copied.py")
    code = f"import copied; print(next(iter(copied.subscribe({str(socket_path)!r}))).model.name)"
    assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True) == "m\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b'{"type":"hello","protocol":{"major":2}}\n', "protocol 2"),
        (b"SSH-2.0\n", "does not speak"),
        (b'{"type":"new in a later version"}\n{"type":"hea', "died"),
        (None, "silent"),
    ],
)
def test_the_client_names_a_peer_that_misbehaves(socket_path, monkeypatch, reply, cause):
    monkeypatch.setattr(client, "SILENCE_S", 0.3 if reply is None else 10)

    def answer():
        with listener.accept()[0] as connection:
            connection.sendall(reply)

    with listening(socket_path) as listener:
        if reply:
            threading.Thread(target=answer).start()
        with pytest.raises(client.DaemonError, match=cause):
            list(mien.subscribe(socket_path, reconnect=False, wait_s=0))
