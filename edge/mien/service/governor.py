"""Lowering the frame rate when the board is hot or the daemon falls behind. This module does no I/O."""

HOT_C, COOL_C = 90.0, 82.0  # An Orin throttles itself above these, which would slow the whole robot.
HOT_FPS = 10.0
MIN_FPS = 5.0
SATURATED, RELAXED = 0.9, 0.55  # These are shares of the time that inference is busy.
PATIENCE = 3  # The governor acts on load after this many updates in a row.
STEP = 0.75


class Governor:
    """Call `update` once a second. `max_fps` is then the limit for every camera, and `reason` says why there is one."""

    def __init__(self) -> None:
        self._hot_c: float | None = None
        self._load_fps: float | None = None
        self._saturated = self._relaxed = 0

    @property
    def max_fps(self) -> float | None:
        return min(filter(None, (self._load_fps, HOT_FPS if self._hot_c else None)), default=None)

    @property
    def reason(self) -> str | None:
        causes = [f"the board reached {self._hot_c:.0f} C"] if self._hot_c else []
        causes += ["inference cannot keep up"] if self._load_fps else []
        return f"limited to {self.max_fps:.0f} fps, because {' and '.join(causes)}" if causes else None

    def update(self, temperature_c: float | None, busy: float, fps: float) -> None:
        """Take one second's measurements. `fps` is the rate at which the fastest camera's frames were processed."""
        if temperature_c is not None:
            self._hot_c = (
                None if temperature_c <= COOL_C else self._hot_c or (temperature_c if temperature_c >= HOT_C else None)
            )
        self._saturated = self._saturated + 1 if busy > SATURATED else 0
        self._relaxed = self._relaxed + 1 if busy < RELAXED else 0
        if self._saturated >= PATIENCE:
            self._load_fps, self._saturated = max(fps * STEP, MIN_FPS), 0
        elif self._load_fps and self._relaxed >= PATIENCE:
            binding = fps > self._load_fps * STEP  # Otherwise the cameras give less than the limit anyway.
            self._load_fps = self._load_fps / STEP if binding else None
