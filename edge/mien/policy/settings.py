"""The tuning values of the policy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PolicySettings:
    """These were chosen on the bundled clip and on sequences of the London set's validation people."""

    smoothing_s: float = 0.1  # This is the time constant of the scores.
    enter: float = 0.5  # A label needs this score to take over.
    exit: float = 0.25  # It keeps its place down to this one.
    hold_s: float = 0.15  # A new label must lead for this long.
    null_hold_s: float = 0.45  # This is longer, so that passing from one label to the next raises no null between them.
    odds_range: float = 10.0  # The least sensitivity multiplies the odds of neutral by this, and the most divides them.
    hold_range: float = 2.5  # It does the same to the hold, by this.

    syllable: float = 0.025  # The lips must swing by this many eyes' distances to count as talk.
    syllable_s: float = 0.45  # They must turn again within this time.
    talk_fade_s: float = 1.0  # The doubt that talk casts on motion fades over this time.
    slight_turn_deg: float = 5.0  # A head this far from its reference casts no doubt on motion.
    far_turn_deg: float = 12.0  # One this far casts as much as talk.
