"""Taking up a changed config or a newly installed model, while the old settings go on serving."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mien.children import Preparation
from mien.errors import MienError
from mien.model.bundle import open_bundle
from mien.pipeline.models import Models
from mien.service import installed
from mien.service.settings import Settings
from mien.service.systemd import LOADING_S, Notifier

LOOK_S = 0.5  # The reloader looks this often at which model is installed.
REFUSED = "the old settings stay, because"

log = logging.getLogger("mien")


@dataclass(frozen=True)
class Setup:
    settings: Settings
    models: Models


class Reloader:
    """Only the inference thread calls `step`, since it may load networks. `complaint` is why the last try failed."""

    def __init__(self, read: Callable[[], Settings], model: Path | None, notifier: Notifier) -> None:
        self.complaint: str | None = None
        self._read, self._installed, self._notifier = read, model, notifier
        self._asked = False
        self._look_s = 0.0
        self._next: Setup | None = None
        self._building: Preparation | None = None
        self._abandon = ExitStack()

    def ask(self, *_: object) -> None:
        """Request a reload. This is safe in a signal handler."""
        self._asked = True

    def step(self, running: Setup) -> Setup | None:
        """Return the setup that should serve from now on, once it is ready, and otherwise None."""
        if not self._asked and time.monotonic() < self._look_s:
            return None
        self._look_s = time.monotonic() + LOOK_S
        try:
            before = self._installed
            with suppress(MienError):  # A damaged list changes nothing.
                self._installed = installed.current()
            if self._asked or (self._installed != before and not running.settings.options.model):
                self._begin(running)
            if not self._next or (self._building and not self._building.finished()):
                return None
            if self._next.models is not running.models:
                self._notifier.promise(LOADING_S)
                self._next.models.load()
                self._abandon.pop_all()
            ready, self.complaint = self._next, None
        except MienError as error:
            ready, self.complaint = None, f"{REFUSED} {error}"
            log.error("%s", self.complaint)
        self.close()
        return ready

    def close(self) -> None:
        if self._building:
            self._building.close()
        self._abandon.close()
        self._next = self._building = None

    def _begin(self, running: Setup) -> None:
        asked, self._asked = self._asked, False
        settings = self._read() if asked else (self._next or running).settings
        if settings.socket != running.settings.socket:
            raise MienError("the socket cannot move while the daemon runs; restart it")
        self.close()
        old, options = running.models, settings.serving(self._installed)
        before = replace(running.settings.options, model=options.model)
        if options == before and open_bundle(options.model).hash == old.bundle.hash:
            self._next = Setup(settings, old)
            return
        if same_back_ends := (options.runtime, options.flow) == (before.runtime, before.flow):
            options = replace(options, runtime=old.runtime.name, flow=old.flow.name)  # Keep what `auto` chose.
        self._notifier.promise(LOADING_S)
        new = self._abandon.enter_context(closing(Models(options)))
        new.face_numbers = old.face_numbers
        if same_back_ends:
            new.fallbacks += old.fallbacks
        if not new.prepared:
            log.info("building engines for the model %s, while the old one serves", new.bundle.manifest.name)
            arguments = f"--model={new.bundle.folder}", f"--runtime={new.runtime.name}"
            self._building = Preparation("mien", "prepare", *arguments)
        self._next = Setup(settings, new)
