"""A puppet bends a neutral portrait into an expression, by fitting ICT-FaceKit's head to its landmarks."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.interpolate import CubicSpline, LinearNDInterpolator, RBFInterpolator
from scipy.spatial.transform import Rotation

from mien.arrays import Array
from mien.face.align import View
from mien.face.crop import cut
from mien.face.landmarks import Landmarks
from mien.face.points import POINTS_68
from mien.face.roi import RotatedRoi
from mien_training.datasets.facekit import FaceKit
from mien_training.synthesis import wrinkles

CELL_CM = 0.45  # Each cell of this size has one control point.
SEAM_CM = 0.25  # Vertices this close to the lips' seam are inside the mouth.
EYE_SPAN_CM = 8.9
FIELD_STEP = 2  # The warp is sampled this many pixels apart.
IDENTITY_SPREAD, REACH_SPREAD = 0.6, 0.12
LIP_POINTS = 17
UPPER_LIP, LOWER_LIP = [60, 61, 62, 63, 64], [60, 67, 66, 65, 64]
CHIN = 8
# The lower lip's seam coincides with the upper's, and the two schemes disagree about the brows' height.
FITTED = [*range(0, 17, 2), *range(27, 65)]
PORTRAIT = View(size=288, span=3.4, centre=0.3)


def portrait(image: Array, face: Landmarks) -> Array:
    """Return the head, upright and at a standard size."""
    square = PORTRAIT.square(face)
    large = cut(image, square, 2 * PORTRAIT.size)
    return cv2.resize(large, (PORTRAIT.size, PORTRAIT.size), interpolation=cv2.INTER_AREA)


class Puppet:
    """`image` is BGR and shows `face` upright, at rest, with closed lips.

    The head's shape, the reach of each muscle, the wrinkles and the teeth are drawn at random.
    """

    def __init__(self, kit: FaceKit, image: Array, face: Landmarks, random: np.random.Generator) -> None:
        identity = np.tensordot(random.normal(0, IDENTITY_SPREAD, len(kit.identities)), kit.identities, 1)
        kit = replace(kit, vertices=kit.vertices + identity)
        self._shadows = wrinkles.shadows(face, image.shape[:2], random)
        self._tooth_cm, self._enamel = random.uniform(0, 0.45), random.uniform(0.7, 1.1)
        self._image = image
        self._px_per_cm = face.head.scale / EYE_SPAN_CM
        skin = _skin_vertices(kit)

        def controls(vertices: Array) -> Array:
            lips = [_curve(vertices[kit.landmarks[lip]]) for lip in (UPPER_LIP, LOWER_LIP)]
            return np.vstack([*lips, vertices[kit.landmarks[CHIN]], vertices[skin]])

        self._neutral = controls(kit.vertices)
        self._shapes = {
            name: controls(offsets) * random.lognormal(0, REACH_SPREAD, 3) for name, offsets in kit.shapes.items()
        }
        model, seen = kit.vertices[kit.landmarks[FITTED], :2], face.points[POINTS_68[FITTED], :2]
        self._place = RBFInterpolator(model, seen, smoothing=0.5)
        self._home: Array = self._place(self._neutral[:, :2])
        self._pins = _ring(face.region)
        height, width = image.shape[:2]
        samples = np.mgrid[0:height:FIELD_STEP, 0:width:FIELD_STEP][::-1].transpose(1, 2, 0)
        self._samples = samples + FIELD_STEP / 2
        self._pixels = np.mgrid[:height, :width][::-1].transpose(1, 2, 0).astype(np.float32)
        self._brightness = float(np.percentile(cut(image, face.region._replace(side=face.size / 2), 32), 90))

    def render(self, weights: dict[str, float], yaw_deg: float = 0.0, pitch_deg: float = 0.0) -> Array:
        """Return the portrait with these shapes applied. The head can turn by about fifteen degrees."""
        bent = self._neutral + sum(weight * self._shapes[name] for name, weight in weights.items())
        pivot = self._neutral.mean(axis=0)
        turn = Rotation.from_euler("yx", [-yaw_deg, -pitch_deg], degrees=True)
        moved = self._home + ((turn.apply(bent - pivot) + pivot) - self._neutral)[:, :2] * self._px_per_cm
        upper, lower = moved[:LIP_POINTS], moved[LIP_POINTS : 2 * LIP_POINTS]
        lower[:, 1] = np.maximum(lower[:, 1], upper[:, 1] + 0.01)  # The lips meet, and never cross.
        back = np.vstack([self._home - moved, np.zeros_like(self._pins)])
        coarse = LinearNDInterpolator(np.vstack([moved, self._pins]), back, fill_value=0)(self._samples)
        field = cv2.resize(coarse.astype(np.float32), self._image.shape[1::-1])
        shade = sum(min(weights.get(name, 0), 1.2) * shadow for name, shadow in self._shadows.items())
        creased = self._image * np.exp(-shade, dtype=np.float32)[..., None]
        image = cv2.remap(creased, self._pixels + field, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        shaded = image * self._creases(field)[..., None]
        jaw_px = max(weights.get("jawOpen", 0.0) * self._shapes["jawOpen"][2 * LIP_POINTS, 1], 0) * self._px_per_cm
        return cv2.convertScaleAbs(self._open_mouth(shaded, upper, lower, jaw_px))

    def _creases(self, field: Array) -> Array:
        """Return each pixel's share of the light. Skin darkens where it is pushed together."""
        squeeze = np.gradient(field[..., 0], axis=1) + np.gradient(field[..., 1], axis=0)
        shade: Array = 1 - 0.35 * cv2.GaussianBlur(squeeze.clip(0, 1), (0, 0), 0.12 * self._px_per_cm)
        return shade

    def _open_mouth(self, image: Array, upper: Array, lower: Array, jaw_px: float) -> Array:
        """Paint the gap between the lips: upper teeth fixed to the skull, lower teeth to the jaw."""
        middle = LIP_POINTS // 2
        gap_cm = (lower[middle, 1] - upper[middle, 1]) / self._px_per_cm
        mask = np.zeros(image.shape[:2], np.uint8)
        outline = ((np.vstack([upper, lower[::-1]]) - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(mask, [outline], (255,), cv2.LINE_AA, shift=4)
        cover = cv2.GaussianBlur(mask, (0, 0), 0.7) * np.float32(np.clip(gap_cm / 0.25 - 0.4, 0, 1) / 255)
        gap = np.nonzero(cover)
        x, y = self._pixels[gap].T
        across = (x - upper[middle, 0]) / self._px_per_cm
        below = (y - self._home[middle, 1]) / self._px_per_cm + 0.04 * across**2
        upper_teeth = ((self._tooth_cm - below) * 8).clip(0, 1)
        lower_teeth = ((below - 0.35 - 0.8 * jaw_px / self._px_per_cm) * 8).clip(0, 0.7)
        gaps = 1 - 0.3 * np.cos(across * np.pi / 0.8) ** 16
        teeth = (np.maximum(upper_teeth, lower_teeth) * gaps * np.exp(-((across / 2.6) ** 4)))[..., None]
        inside = self._brightness * (self._enamel * teeth * (0.86, 0.93, 1.0) + (1 - teeth) * (0.1, 0.1, 0.2))
        painted = image.astype(np.float64)
        painted[gap] += cover[gap][:, None] * (inside - image[gap])
        return painted


def _curve(points: Array) -> Array:
    curve: Array = CubicSpline([0, 0.28, 0.5, 0.72, 1], points, bc_type="natural")(np.linspace(0, 1, LIP_POINTS))
    return curve


def _skin_vertices(kit: FaceKit) -> Array:
    """Return a thinned set of the vertices that a camera in front would see."""
    seam = _curve(kit.vertices[kit.landmarks[UPPER_LIP]])
    x, y, z = kit.vertices.T
    in_seam = (abs(x) < seam[-1, 0] + SEAM_CM) & (abs(y - np.interp(x, seam[:, 0], seam[:, 1])) < SEAM_CM)
    nearest_first = np.flatnonzero(~in_seam)[np.argsort(z[~in_seam])]
    _, first = np.unique(np.round(kit.vertices[nearest_first, :2] / CELL_CM), axis=0, return_index=True)
    return np.union1d(nearest_first[first], kit.landmarks[36:48])


def _ring(region: RotatedRoi) -> Array:
    """Return points around the head that stay put."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    offsets = np.column_stack([0.55 * np.cos(angles), 0.1 + 0.7 * np.sin(angles)])
    return offsets * region.side + (region.x, region.y)
