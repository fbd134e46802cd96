"""The fitted values of the model over time. They travel in a bundle, and the policy runs them."""

from typing import Annotated

import msgspec

FUSED = "(fused)"  # Every bundle has this input, and no branch can have its name.
SPANS = ("recent", "lasting", "baseline")  # Each input is averaged in these three ways.
CONDITIONS = ("always", "talking", "with a reference")  # Each average has a weight for each of these.
CONTEXT = ("silent", "talking", "with a reference", "baseline", "lately calm")  # Each label has a bias for each.
Seconds = Annotated[float, msgspec.Meta(gt=0, le=60)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Thresholds(msgspec.Struct, frozen=True):
    """They say when scores become a label."""

    enter: Share  # A label needs this score to take over.
    exit: Share  # It keeps its place down to this one.
    lead: Annotated[float, msgspec.Meta(ge=1)]  # A challenger must also have this many times the settled label's score.
    hold_s: Seconds  # It must stay so for this long while the face is silent.
    talking_hold_s: Seconds  # It must stay so for this long while the face talks.


class TemporalModel(msgspec.Struct, frozen=True):
    """It is a linear model on running averages of log-probabilities. All labels share the inputs' weights."""

    weights: dict[str, list[float]]  # Each input has one for each condition and, within that, for each span.
    biases: dict[str, list[float]]  # Each label has one for each context. A label that is missing has zeros.
    recent_s: Seconds  # This and the next are the time constants of two averages.
    lasting_s: Seconds
    thresholds: Thresholds

    def __post_init__(self) -> None:
        if {len(weights) for weights in self.weights.values()} != {len(SPANS) * len(CONDITIONS)}:
            raise ValueError(f"each input of `temporal` needs {len(SPANS) * len(CONDITIONS)} weights")
        if any(len(biases) != len(CONTEXT) for biases in self.biases.values()):
            raise ValueError(f"each label of `temporal` needs {len(CONTEXT)} biases")
