"""The tuning values of the policy. Those that are fitted to a model are in its bundle instead."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PolicySettings:
    # These were chosen on the bundled clip and on sequences of the London set's validation people.
    null_hold_s: float = 0.45  # Passing from one label to the next then raises no null between them.
    odds_range: float = 10.0  # The least sensitivity multiplies the odds of neutral by this, and the most divides them.
    hold_range: float = 2.5  # It does the same to the holds, by this.

    # These were chosen on CREMA-D's calibration actors. A second counts by the square of its neutral score.
    baseline_prior_s: float = 0.1  # A baseline has half its effect after this much calm.
    baseline_memory_s: float = 15.0  # It remembers about this much.
    doubted_baseline_s: float = 0.5  # It keeps this much when the face may have become another person's.
    calm_memory_s: float = 12.0  # The share of calm is taken over about this many plain seconds.

    @property
    def baseline_prior(self) -> float:
        """Return `baseline_prior_s` as a share of a full baseline."""
        return self.baseline_prior_s / self.baseline_memory_s


SETTINGS = PolicySettings()


@dataclass(frozen=True)
class SignalSettings:
    """Lengths on the face are in units of the outer eye corners' distance."""

    # These were chosen on Pointing'04. The mesh gives about 0.4 of that set's tilt.
    attending_yaw_deg: float = 16.0  # A head must point within this of the camera, and within the next.
    attending_pitch_deg: float = 12.0
    attending_exit: float = 1.25  # Once it does, both limits are this many times as wide.
    attending_hold_s: float = 0.15  # A glance that sweeps past the camera is shorter.
    averted_hold_s: float = 0.35  # One swing of a nod or a shake is shorter.

    # A blink lasts from 0.1 to 0.4 s.
    closed_hold_s: float = 0.5
    opened_hold_s: float = 0.1
    shut_enter: float = 0.5  # Eyes count as shut from this probability, and until it falls below the next.
    shut_exit: float = 0.25

    # These were chosen on GRID's first 500 clips, CREMA-D's training actors and rendered silent expressions.
    lip_step: float = 0.008  # Moving lips change this much in height and width together between two measurements.
    moving_deformation: float = 1.6  # The mouth's deformation must pass this too.
    lip_step_unit: float = 0.06  # A change of this much counts as one unit of that deformation.
    resting_deformation: float = 0.9  # No change, however large, counts with this little deformation.
    lip_swing: float = 0.01  # In a syllable the lips' height changes by this much, and then as much the other way.
    return_share: float = 0.2  # They come back by this share of the way, which a held expression's tremor does not.
    smile_share: float = 0.4  # They also come back by this share of any change in their width.
    longest_syllable_s: float = 0.9  # They do so within this time of setting out.
    speech_deformation: float = 2.0  # The deformation alone has passed this since they rested, unlike a print's.
    speech_pause_s: float = 0.25  # Lips that rest for longer have stopped speaking.

    # These were chosen on prints and on CREMA-D's training actors, under moving cameras.
    stirring: tuple[float, float] = (1.2, 2.2)  # Eyes or a mouth whose deformation passes these may be alive.
    alive: tuple[float, float] = (1.5, 2.8)  # Those that pass these are.
    blink_rise: float = 0.7  # A face may be alive too if its probability of shut eyes rises by this much at once.
    watched_step_s: float = 0.5  # A blink could hide in a longer gap between measurements.
    lifeless_s: float = 7.0  # A face that has been watched for this long without stirring is a picture.
    lifeless_again_s: float = 30.0  # One that has been alive gets this long.

    # These were chosen on rendered gestures, against GRID's first 500 clips and CREMA-D's training actors.
    gesture_presence: float = 10.0  # With less, the pitch of a still head jumps by up to 8 degrees.
    progress_deg: float = 0.7  # A head is at rest until it has turned this much further.
    progress_share: float = 0.12  # It must also turn by this share of its last swings.
    reversal_deg: float = 2.0  # It must come back this far to end a swing.
    swing_deg: float = 4.5  # A full swing is this wide.
    neighbour_share: float = 0.3  # The swings before and after it are at least this share of its width.
    gesture_deg: float = 7.0  # A gesture's full swings add up to this.
    doubted_gesture_deg: float = 11.0  # They add up to this during speech, which has small nods, and in a faint face.
    faint_presence: float = 17.0  # Clear portraits have more.
    off_axis_share: float = 0.6  # The head travels less than this share as far about the other axis.
    jolt_m_per_deg: float = 0.008  # A neck moves a face by about 3 mm a degree, and a shaking camera by far more.
    shortest_swing_s: float = 0.09  # One blurred frame throws the pose out and back sooner.
    longest_swing_s: float = 0.55
    pause_s: float = 0.22  # A head that has rested for this long has ended its movement.
    pause_share: float = 0.7  # So has one that has rested for this share of its usual swing, and for the next.
    least_pause_s: float = 0.15


SIGNALS = SignalSettings()
