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
    hidden_s: float = 0.9  # A face that is out of sight keeps its number for this long.
    behind_s: float = 3.0  # It keeps it for this long behind another face.

    # These decide whose a measurement is.
    touching: float = 0.5  # Faces within this separation may be confused.
    rejoin: float = 0.6  # A face may come back within this separation of where it vanished or was heading.
    rejoin_size_ratio: float = 1.6  # Past this, a face is not the one that was hidden.
    oust_size_ratio: float = 1.15  # A newcomer must be this much larger than the smallest face to take the last place.
    same_person: float = 0.87  # This is a share of a track's usual similarity. Two London people reach 0.84.
    similarity_gain: float = 0.1  # The usual similarity moves this share of the way to each new one.
    velocity_s: float = 0.3  # This is the time constant of a track's velocity.

    # These decide when a face is measured again. They were set on the bundled clip, so that no event comes late.
    young_s: float = 0.4  # A new track is measured on every frame, so that its reference comes before its first label.
    coast_s: float = 0.045  # A measurement serves this long, which is two frames at 30 fps.
    coast_change: float = 2.5  # The patch tracker may see this much change meanwhile. A smile reaches about 4.
    steady_coast_s: float = 0.11  # It serves this long while the scores are steady.
    steady_coast_change: float = 0.7  # The tolerated change has fallen to this by then.
    steady_score: float = 0.45  # Scores are steady while the same label leads with at least this.
    steady_s: float = 0.18  # It must have led for this long, by when the policy has announced it.

    # These decide when the detectors run. A newcomer to an empty scene must be found within half a second.
    search_s: float = 0.36  # The whole frame is scanned this often while there is no face, or one is hidden.
    survey_s: float = 1.0  # It is scanned this often otherwise.
    scan_slack_s: float = 0.045  # A scan waits this long for a frame on which no face is measured.
