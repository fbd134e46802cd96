"""The tuning values of perception."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PerceptionSettings:
    """Grey levels run to 255. Values with no stated origin were chosen on the London set's validation people."""

    # These govern the face models.
    detection_score: float = 0.3  # The mesh is asked from here. The makers' 0.5 misses small faces in a crowd.
    sure_score: float = 0.65  # A detection with less needs a presence above 0, which no faceless picture reached.
    presence_for_score: float = 20.0  # It needs this much for each unit of score that it lacks.
    detections_a_scan: int = 32  # The mesh is asked about at most this many, which bounds the time that a scan takes.
    detection_overlap: float = 0.3  # Of two detections that overlap by more, the less sure goes, as its makers do.
    edge_share: float = 0.1  # In video a weak detection's centre must lie this share of its width inside the frame.
    part_size_ratio: float = 1.5  # A detection in a sure or surer one this many times as large is tried last.
    crop_room: float = 1.6  # A still with no face is scanned again at this size, since a tight crop has no margin.
    remeasure_shift: float = 0.06  # A face this share of its region off centre is measured a second time.
    dim_level: float = 48.0  # A crop whose mean grey level is lower is brought up to this one.
    max_gain: float = 16.0  # It is brightened by at most this factor.
    scene_change: float = 20.0  # A tile has changed once any cell of it differs by this many grey levels.
    dim_scene_change: float = 0.3  # This share of its mean level is enough, if that is less.
    rescan_s: float = 1.0  # A tile that has not changed is scanned this often.
    rescans_per_s: float = 4.0  # In a large frame it waits longer, so that a still scene takes at most this many scans.
    second_opinion_s: float = 2.5  # While a face is in view, a second detector reads a region at most this often.
    unlit_face: float = 0.6  # A face with under this share of its last brightness has missed the flash of a lamp.
    unlit_frame: float = 0.9  # A frame with under this share of the last scanned one's may have, so its scans wait.
    pan_response: float = 0.1  # A weaker peak of phase correlation is chance. One picture, unmoved, gives 1.

    # These plan the scans. They were set from the detectors' scores on London's training people, at each size.
    face_input_px: float = 12.0  # The full-range detector finds a face that is this wide in its input.
    least_input_px: int = 160  # It never shrinks a frame's longer side below this.
    still_tile_px: int = 384  # No camera waits for a still, so it takes larger tiles, which lose less to overlap.
    small_frame_px: int = 480  # A frame with a shorter side is cheap, so its tiles shrink with it, by up to half.
    tile_overlap_px: float = 28.8  # Neighbouring tiles share at least this much of their input.
    pyramid_step: float = 3.0  # The next tiles are this many times as large, and find the faces that seams would cut.
    short_range_tiles: float = 2.0  # The short-range detector finds those in a frame that is at most this many across.

    # A still skips the short-range scan if clear faces explain every hint. These were set on FairFace's training faces.
    hint_score: float = 0.025  # A hint is a full-range detection with at least this score.
    hint_weight: float = 2e-4  # That score times the cube of its share of the longer side must reach this.

    # These find a portrait in profile. They were set on FairFace's training faces and on faceless photographs.
    profile_rooms: tuple[float, ...] = (1.3, 1.0)  # The close looks at a detection are this many times its region.
    profile_score: float = 0.64  # Their mean score must reach this, as one faceless picture in 1,140 did.
    hopeless_score: float = 0.45  # One look with less ends them.
    profile_yaw_deg: float = 25.0  # The detector's rough yaw must pass this.
    portrait_share: float = 0.45  # The head must span this much of the longer side.
    close_up_share: float = 0.65  # Any but the surest detection must span this much.

    # These give a doubtful fit a second chance. They were set on FairFace's training faces.
    upright_presence: float = 15.0  # A new face with less may be upside down or on its side, and is tried so.
    turned_presence_gain: float = 5.0  # It is taken so if its presence rises by this much, and to `min_presence`.
    detected_roll_deg: float = 45.0  # The detectors misplace a face that is rolled further, so it is fitted once more.
    squeeze_from: float = 0.3  # No lens squeezes a face within this share of the way from the middle to the edge.
    narrow_proportion: float = 0.92  # Under 1% of faces are shorter than this towards the middle, unless squeezed.
    proportion_power: float = 1.8  # The mesh understates a squeeze, which is its proportion to this power.
    least_squeeze: float = 0.4  # The detectors find no face that is squeezed further.
    squeeze_presence_gain: float = 1.5  # A squeeze is real if undoing it raises the presence by this much.
    squeeze_review_s: float = 0.3  # A tracked face's squeeze is tested again this often.

    # These say when the mesh takes over from the follower. They were set by judgement.
    anchor_s: float = 0.3  # The follower goes on from one measurement by the mesh for this long.
    talk_anchor_s: float = 0.45  # It goes on this long in talk. In silence, its larger jumps would pass for syllables.
    follow_gap_s: float = 0.17  # After a longer wait a face's place is too unsure, and little time would be saved.
    follow_shift: float = 0.05  # It has learnt few faces that are more than this share of its view off centre.

    # Either of these is a change of 1 for the patch tracker. They were set on the bundled clip.
    patch_stray: float = 0.02  # A point strays from the others by this share of the face's size.
    patch_mismatch: float = 0.3  # A window differs by this share of the face's contrast.

    # These measure a face's deformation. They were set on prints and CREMA-D's training actors, under moving cameras.
    deformation_lag_s: float = 0.095  # A view is compared with the latest that is this old, whatever the frame rate.
    deformation_slack: tuple[float, ...] = (0.05, 0.3, 0.6)  # A fit may miss these shares of detail, shift and blur.

    # These say when the eyelids are read. They were set on the same videos.
    still_eyes: float = 0.9  # Eyes with less deformation have not changed. A blink gives over 2.
    plainly_open: float = 0.02  # This is a probability that they are shut.
    eyelids_s: float = 0.45  # Such eyes are read only this often, which catches lids that sink slowly.
    eyelids_size_px: float = 40.0  # In a smaller face an open eye is under 3 px tall.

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
