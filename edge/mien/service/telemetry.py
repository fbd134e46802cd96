"""The board's temperature, power and load."""

import importlib.util
import logging
import subprocess
import threading
import time
from contextlib import suppress

import msgspec

from mien.board import host_path, jetson_release
from mien.children import module_command

Readings = dict[str, float | str]
STALE_S, RETRY_S = 5.0, 10.0
JTOP_READER = module_command("mien.service.jtop_reader")

log = logging.getLogger("mien")


def jtop_installed() -> bool:
    return importlib.util.find_spec("jtop") is not None


def parse(line: str) -> Readings | None:
    try:
        return msgspec.json.decode(line, type=Readings)
    except msgspec.DecodeError:
        return None


def hottest_zone() -> Readings:
    temperatures = []
    for zone in host_path("/sys/class/thermal").glob("thermal_zone*/temp"):
        with suppress(OSError, ValueError, TypeError):  # A zone that is powered down fails to read.
            temperatures.append(int(zone.read_bytes()) / 1000)
    return {"temperature_c": round(max(temperatures), 1)} if temperatures else {}


class Telemetry:
    """On a Jetson, this reads jetson-stats if it is installed and answering, and otherwise the kernel's temperature."""

    def __init__(self) -> None:
        self._on_jetson = bool(jetson_release())
        self._latest: tuple[float, Readings] = (-STALE_S, {})
        self._closing = threading.Event()
        self._reader: subprocess.Popen[str] | None = None
        if self._on_jetson and jtop_installed():
            threading.Thread(target=self._follow, daemon=True).start()

    def read(self) -> Readings:
        taken_s, readings = self._latest
        if time.monotonic() - taken_s < STALE_S and "temperature_c" in readings:
            return readings
        return hottest_zone() if self._on_jetson else {}

    def close(self) -> None:
        self._closing.set()
        if self._reader:
            self._reader.kill()

    def _follow(self) -> None:
        reported = ""
        while not self._closing.is_set():
            complaint = "it stopped answering"
            pipe = subprocess.PIPE
            with subprocess.Popen(
                JTOP_READER, stdout=pipe, stderr=subprocess.STDOUT, text=True, start_new_session=True
            ) as self._reader:
                for line in self._reader.stdout or ():
                    if (readings := parse(line)) is None:
                        complaint = line.removeprefix("mien: ").strip()
                    else:
                        self._latest = time.monotonic(), readings
            if complaint != reported and not self._closing.is_set():
                log.warning("jetson-stats is unavailable, so only the temperature is read: %s", complaint)
                reported = complaint
            self._closing.wait(RETRY_S)
