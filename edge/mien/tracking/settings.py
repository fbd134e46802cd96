"""The tuning values of tracking."""

from dataclasses import dataclass

from mien.limits import MAX_FACES


@dataclass(frozen=True)
class TrackingSettings:
    """Separations are in shares of a region's side. Values with no stated origin were chosen on composed scenes."""

    max_faces: int = MAX_FACES  # The user sets this and the next.
    every_frame: bool = False

    # These govern a track's life, and the protocol documents them.
    confirm_s: float = 0.09  # A face that is seen for less is never reported.
    hidden_s: float = 4.0  # A face that is out of sight keeps its number for this long, which outlasts a glance away.
    trial_s: float = 0.35  # A face in a hidden one's place gets this long to look like it, and then its own number.

    # These decide whose a measurement is.
    touching: float = 0.5  # Faces within this separation may be confused.
    overlapping: float = 0.4  # A newcomer this near to a face may be a part of it, and waits `trial_s` for a number.
    rejoin: float = 0.6  # A face may come back within this separation of where it vanished or was heading.
    rejoin_size_ratio: float = 1.6  # Past this, a face is not the one that was hidden.
    oust_size_ratio: float = 1.15  # A newcomer must be this much larger than the smallest face to take the last place.
    same_person: float = 0.87  # This is a share of a track's usual similarity. Two London people reach 0.84.
    similarity_gain: float = 0.1  # The usual similarity moves this share of the way to each new one.
    velocity_s: float = 0.3  # This is the time constant of a track's velocity.
    pan_apart: float = 0.15  # If the camera has taken a face this far from where it was sought, it is sought there too.

    # These tell a person from a stranger. They were set on CREMA-D's and London's training people, and on Pointing'04.
    returned_likeness: float = (
        0.56  # A face that comes back to its place needs this cosine with its track's appearance.
    )
    moved_likeness: float = 0.65  # Anywhere else it needs this.
    unbroken_likeness: float = 0.4  # One that was never out of sight, but has changed abruptly, needs only this.
    changeover_s: float = 0.3  # That rises to the first over this long out of sight, in which two could change places.
    comparable_turn_deg: float = 25.0  # A face that is turned further from its usual pose cannot be judged.
    frontal_deg: float = 15.0  # It can if it is this near to facing the camera.
    comparable_presence: float = 0.5  # One with less than this share of its usual presence cannot be judged either.
    plain_presence: float = 12.0  # This much is always enough.
    unclear_likeness: float = 0.15  # After `probe_s`, one that cannot be judged needs this. A misfit gives about 0.
    appearance_s: float = 0.4  # The appearance takes a measurement this often.
    appearance_samples: int = 8  # It is the mean of about this many.

    # These decide when a face is measured again. They were set on the bundled clip, so that no event comes late.
    young_s: float = 0.4  # A new track is measured on every frame, so that its reference comes before its first label.
    coast_s: float = 0.045  # A measurement serves this long, which is two frames at 30 fps.
    coast_change: float = 2.5  # The patch tracker may see this much change meanwhile. A smile reaches about 4.
    rescore_s: float = 0.09  # Scores serve for this long, which is one more measurement at 25 or 30 fps.
    steady_coast_s: float = 0.11  # A measurement serves this long while the scores are steady.
    steady_coast_change: float = 0.7  # The tolerated change has fallen to this by then.
    steady_score: float = 0.45  # Scores are steady while the same label leads with at least this.
    falling_score: float = 0.3  # A leader that loses this much at once is giving way, so its scores are not kept.
    steady_s: float = 0.18  # It must have led for this long, by when the policy has announced it.
    turning_deg: float = 2.5  # A head is turning if it turns this far between two measurements, as in a small nod.
    turning_s: float = 0.3  # It then counts as unsteady for this long, which outlasts the pause at the end of a swing.
    probe_s: float = 0.9  # The mesh looks for a hidden face for this long, or while another stands in front of it.
    unlit_s: float = 0.07  # A face sits out one dark frame, or this long, which is a lamp on every third at 30 fps.

    # These spare a talking face. The first was set by judgement, and the second on CREMA-D's calibration actors.
    talking: float = 0.5  # A face counts as talking until the speech detector has faded to this.
    talk_rescore_s: float = 0.19  # Its scores serve for this long, in place of `rescore_s`.

    # These decide when the detectors run. A newcomer to an empty scene must be found within half a second.
    search_s: float = 0.36  # The whole frame is scanned this often while there is no face, or one is hidden or new.
    survey_s: float = 1.0  # It is scanned this often otherwise.
    scan_slack_s: float = 0.045  # A scan waits this long for a frame on which no face is measured.
    search_scans_per_s: float = 30.0  # A large frame takes longer than `search_s`, so as to need no more than this.
    survey_scans_per_s: float = 8.0  # This does the same for `survey_s`. A 1080p frame takes eight scans.
    scans_a_frame: int = 4  # No frame waits for more than this many.
