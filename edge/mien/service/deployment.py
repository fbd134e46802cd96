"""Installing a model or rolling one back: prove it as the daemon would run it, switch, and see the daemon follow."""

import logging
import os
import pwd
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from mien.children import last_words, module_command
from mien.errors import MienError
from mien.events.client import DaemonError, subscribe
from mien.model.bundle import Bundle, open_bundle
from mien.service import config, installed
from mien.service.reloading import REFUSED
from mien.service.settings import Settings

SERVICE_USER = "mien"
SERVICE_CACHE = "/var/cache/mien"
FOLLOW_BEATS = 20

log = logging.getLogger("mien")


class Deployment:
    def __init__(self, config_path: Path | None, socket_path: Path) -> None:
        self._system = installed.folder().parent == installed.SYSTEM_STATE
        if self._system and os.geteuid():
            raise MienError("only root may change the service's model; use sudo")
        if not config_path and self._system and config.SYSTEM_CONFIG.exists():
            config_path = config.SYSTEM_CONFIG
        settings = config.read(config_path) if config_path else Settings()
        if settings.options.model:
            raise MienError(f"{config_path} names a model, which would go on serving; remove its `model` line")
        self._options, self._socket = settings.options, settings.socket or socket_path

    def install(self, path: Path) -> str:
        source = open_bundle(path)
        with installed.changing():
            bundle, before = installed.store(source), installed.history()
            return self._switch(bundle, before if before[-1:] == [bundle.folder] else [*before, bundle.folder])

    def roll_back(self) -> str:
        with installed.changing():
            if not (models := installed.history()):
                raise MienError("no model has been installed; the packaged one serves, so there is nothing to undo")
            return self._switch(open_bundle(next(reversed(models[:-1]), None)), models[:-1])

    def _switch(self, bundle: Bundle, models: list[Path]) -> str:
        name, before = f"{bundle.manifest.name} ({bundle.hash[: installed.HASH_DIGITS]})", installed.history()
        log.info("checking %s and building any engines, which can take minutes", name)
        self._prove(bundle)
        installed.switch(models)
        try:
            self._follow(bundle)
        except DaemonError:
            return f"The daemon will serve {name} when it starts."
        except MienError:
            installed.switch(before)
            raise
        return f"The daemon now serves {name}."

    def _prove(self, bundle: Bundle) -> None:
        arguments = [f"--model={bundle.folder}", f"--runtime={self._options.runtime}", f"--try={self._options.flow}"]
        command = module_command("mien", "prepare", *arguments)
        child = subprocess.run(command, capture_output=True, text=True, errors="replace", **self._identity())
        if child.returncode:
            cause = last_words(child.returncode, child.stderr) or "it crashed its process; export it again"
            raise MienError(f"nothing was changed, because the model does not run here: {cause}")

    def _identity(self) -> dict[str, Any]:
        """Return the `subprocess` arguments that run a child as the service's user.

        The child then finds the engines and may replace them, and root parses no network.
        """
        with suppress(KeyError):
            if self._system:
                user = pwd.getpwnam(SERVICE_USER)
                groups = os.getgrouplist(user.pw_name, user.pw_gid)
                environment = os.environ | {"HOME": SERVICE_CACHE, "MIEN_CACHE": SERVICE_CACHE}
                return {
                    "user": user.pw_uid,
                    "group": user.pw_gid,
                    "extra_groups": groups,
                    "env": environment,
                    "cwd": "/",
                }
        return {}

    def _follow(self, bundle: Bundle) -> None:
        beats = 0
        for event in subscribe(self._socket, wait_s=0, raw=True):
            if event.type == "hello" and event.model.hash == bundle.hash:
                return
            if event.type == "heartbeat" and event.health != "starting":
                beats += 1
            if beats == FOLLOW_BEATS:
                cause = (event.reason or "").partition(REFUSED)[2] or " it names a model of its own; start it without"
                raise MienError(f"nothing was changed, because the daemon did not take the model:{cause}")
        raise DaemonError
