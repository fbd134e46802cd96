"""The tuning values of perception."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PerceptionSettings:
    """Grey levels run to 255. Values with no stated origin were chosen on the London set's validation people."""

    # These govern the face models.
    detection_score: float = 0.5  # This and the next are the values that the detectors' makers use.
    detection_overlap: float = 0.3  # Of two detections that overlap by more than this share, the less sure is dropped.
    crop_room: float = 1.6  # A still with no face is scanned again at this size, since a tight crop has no margin.
    remeasure_shift: float = 0.06  # A face this share of its region off centre is measured a second time.
    dim_level: float = 48.0  # A crop whose mean grey level is lower is brought up to this one.
    max_gain: float = 16.0  # It is brightened by at most this factor.
    scene_change: float = 20.0  # An empty scene has changed once any cell of it differs by this many grey levels.
    rescan_s: float = 1.0  # An empty scene that has not changed is scanned this often.

    # Either of these is a change of 1 for the patch tracker. They were set on the bundled clip.
    patch_stray: float = 0.02  # A point strays from the others by this share of the face's size.
    patch_mismatch: float = 0.3  # A window differs by this share of the face's contrast.

    # Past these a face gets no label. The protocol documents them.
    max_yaw_deg: float = 35.0
    max_pitch_deg: float = 25.0
    min_size_px: float = 28.0
    min_signal_to_noise: float = 1.5  # Pure noise gives 1, and a well-lit face over 5.
    max_occlusion: float = 0.5  # This is a probability, from a bundle whose network gives one.
    min_presence: float = 12.0  # This serves other bundles. Clear portraits score over 17, and covered eyes less.
    noisy_signal_to_noise: float = 2.5  # Under this, a face that seems covered, or has a low presence, is only noisy.

    # These choose the neutral references. A frame's merit is its neutral score, less what the costs take.
    references: int = 6  # A track keeps at most this many.
    reference_apart_deg: float = 10.0  # Poses closer than this share one.
    reference_steady_s: float = 0.09  # An expression can pass through neutral for a frame or two.
    reference_occlusion: float = 0.2  # A frame whose probability of occlusion is higher never becomes one.
    lip_gap_cost: float = 2.0  # This and the next are for each eyes' distance.
    blink_cost: float = 2.0
    open_eyes: float = 0.08  # Lids that are this many eyes' distances apart cost nothing.
    blur_cost: float = 0.3  # This is for each factor of e in sharpness.
    merit_decay_per_s: float = 0.02  # A fresh frame can then replace a slightly better one, as light and pose drift.
    slightly_better: float = 0.03  # This much more merit replaces the reference of the same pose.
    clearly_better: float = 0.1  # This much more does so even while the fusion sees an expression.


SETTINGS = PerceptionSettings()
