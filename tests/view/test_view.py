import http.client
import json
import os
import shutil
import stat
from urllib.parse import urlsplit

import pytest

from mien import MienError
from mien.clip import CLIP
from mien.service.preview_socket import PreviewClient, preview_path
from support import MIEN, refusal, until, wait_for

NAME = "<img src=x onerror=document.title='run'>"


@pytest.fixture
def watched(daemon, spawn, tmp_path):
    """A daemon, a way to start it again, and the link to its page."""
    (config := tmp_path / "config.toml").write_text(f'[cameras."{NAME}"]\nsource = "{CLIP}"\nloop = true\nfps = 15')
    process, events = daemon("--config", config)
    until(events, "expression")
    return process, lambda: daemon("--config", config), spawn(*MIEN, "view", "--port=0").stdout.readline().strip()


def test_only_the_link_opens_it(watched):
    link = urlsplit(watched[2])

    def get(path, **headers):
        connection = http.client.HTTPConnection(link.netloc, timeout=10)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    assert link.hostname == "127.0.0.1"
    assert get(f"/?{link.query}", Host="localhost:9000").getheader("Cache-Control") == "no-store"
    assert json.load(get(f"/frame?{link.query}&camera=none")) is None
    for route in ("/", "/frame", "/events"):
        assert [get(f"{route}{query}").status for query in ("", "?token=", "?token=%C3%A9", f"?{link.query}x")] == [
            403
        ] * 4
        for header in (
            {"Host": "rebound.example"},
            {"Host": "["},
            {"Origin": "http://other.example"},
            {"Origin": "null"},
        ):
            assert get(f"{route}?{link.query}", **header).status == 403


def test_pixels_go_only_to_root_and_the_daemons_user(daemon, socket_path):
    assert "start `mien run`" in refusal("view", "--socket", socket_path)
    until(daemon(CLIP)[1], "face_found")
    assert stat.S_IMODE(preview_path(socket_path).stat().st_mode) == 0o600
    assert PreviewClient(socket_path).next("cam0").frame.image.shape == (480, 640, 3)
    if os.geteuid():
        return
    socket_path.parent.chmod(0o755)
    preview_path(socket_path).chmod(0o666)  # as a careless administrator might
    os.seteuid(65534)
    try:
        stranger = PreviewClient(socket_path)
    finally:
        os.seteuid(0)
    with pytest.raises(MienError, match="refused us"):
        stranger.next("cam0")


@pytest.fixture
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("this needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = [f"disable-{part}" for part in ("gpu", "quic", "background-networking", "component-update", "sync")]
    for flag in ["headless", "no-first-run", *quiet, "window-size=1280,760", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_in_a_browser_through_a_restart(browser, watched):
    process, restart, link = watched
    browser.get(link)

    def shows(*texts):
        wait_for(lambda: all(text in browser.execute_script("return document.body.innerText") for text in texts))

    shows(NAME, "face 1: happiness", "resting reference", "appearance", "displacement", f"{NAME}, face 1: happiness (")
    assert browser.execute_script("return [...document.images].map(image => image.naturalWidth)") == [48, 48, 24]
    green = "const { data } = document.querySelector('canvas').getContext('2d').getImageData(0, 0, 640, 480);"
    assert (
        browser.execute_script(
            f"{green} return data.filter((value, at) => value == 0x5f && data[at + 1] == 0xd3).length"
        )
        > 500
    )
    assert (browser.title, browser.get_log("browser")) == ("mien", [])
    process.terminate()
    shows("no connection")
    process.wait()
    restart()
    shows("face 1: ", "resting reference")
