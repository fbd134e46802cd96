"""The tuning values of the policy. Those that are fitted to a model are in its bundle instead."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PolicySettings:
    # These were chosen on the bundled clip and on sequences of the London set's validation people.
    null_hold_s: float = 0.45  # Passing from one label to the next then raises no null between them.
    odds_range: float = 10.0  # The least sensitivity multiplies the odds of neutral by this, and the most divides them.
    hold_range: float = 2.5  # It does the same to the holds, by this.
    syllable: float = 0.025  # The lips must swing by this many eyes' distances to count as talk.
    syllable_s: float = 0.45  # They must turn again within this time.

    # These were chosen on CREMA-D's calibration actors. A second counts by the square of its neutral score.
    talk_fade_s: float = 2.5  # Talk counts as over when the lips have paused for this much longer than a syllable.
    baseline_prior_s: float = 0.1  # A baseline has half its effect after this much calm.
    baseline_memory_s: float = 15.0  # It remembers about this much.
    doubted_baseline_s: float = 0.5  # It keeps this much when the face may have become another person's.
    calm_memory_s: float = 12.0  # The share of calm is taken over about this many plain seconds.


SETTINGS = PolicySettings()
