"""jetson-stats as on an Orin, whose CPU is as hot as the board's first thermal zone."""

import os
import time
from pathlib import Path
from types import SimpleNamespace


class JtopException(Exception):
    pass


class jtop:
    def __init__(self, interval=1.0):
        self._interval = interval

    def __enter__(self):
        if "no-jtop" in os.environ.get("SIM_FAULTS", ""):
            raise JtopException("The jtop.service is not active.\nPlease start it")
        return self

    def __exit__(self, *_):
        pass

    def ok(self):
        time.sleep(self._interval / 4)
        return True

    @property
    def temperature(self):
        zone = Path(os.environ["MIEN_HOST_ROOT"], "sys/class/thermal/thermal_zone0/temp")
        return {"cpu": {"temp": int(zone.read_text()) / 1000, "online": True}, "cv0": {"temp": -256, "online": False}}

    power = property(lambda _: {"rail": {}, "tot": {"power": 7250, "avg": 7000}})
    gpu = property(lambda _: {"gpu": {"status": {"load": 31.5}, "freq": {"cur": 612000}}})
    engine = property(lambda _: {"OFA": {"OFA": {"online": True, "cur": 537600}}, "VIC": {"VIC": {"online": False}}})
    nvpmodel = property(lambda _: SimpleNamespace(name="15W", id=0))
