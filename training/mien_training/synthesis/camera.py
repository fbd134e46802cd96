"""This module imitates the flaws of a real camera, drawn at random."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien.arrays import Array
from mien.face.roi import RotatedRoi
from mien.perception.mesh import Mesh
from mien_training.faces import Shot

FACE_SHARE = 0.82  # A face's region takes up this much of a portrait's side.
RELIT_SHARE = 0.25  # The light of this many shots has changed markedly since the others.
DIM_SHARE, INFRARED_SHARE, WIDE_SHARE = 0.3, 0.15, 0.35  # Each is a share of all cameras.
DIMMEST = 0.08
INFRARED_MIX = np.array([[-0.15, 0.15, 1.0]] * 3, np.float32)  # This mix of BGR pales lips and evens out skin.


@dataclass(frozen=True)
class Camera:
    size: int
    gamma: float
    exposure: float
    blur_px: float
    noise: float
    slant: Array  # This is how the light changes across and down the picture.
    lens: Array  # This (3, 3) homography about the centre, in shares of the side, is what a wide lens does off axis.
    quality: int  # This is the JPEG quality.
    grey: bool
    infrared: bool
    mirrored: bool

    @classmethod
    def sample(cls, random: np.random.Generator) -> "Camera":
        lens = np.eye(3)
        if random.random() < WIDE_SHARE:
            lens[:2, :2] += random.normal(0, 0.06, (2, 2))
            lens[2, :2] = random.normal(0, 0.15, 2)
        dim = random.random() < DIM_SHARE
        return cls(
            size=int(random.integers(100, 300)),
            gamma=float(np.exp(random.uniform(-0.5, 0.2 if dim else 0.6))),
            exposure=DIMMEST ** random.uniform(0.4, 1) if dim else 1.0,
            blur_px=random.uniform(0.3, 1.1),
            noise=random.uniform(0, 2.5 if dim else 5),
            slant=random.normal(0, 0.25, 2),
            lens=lens,
            quality=int(random.integers(75 if dim else 35, 100)),
            grey=random.random() < 0.3,
            infrared=random.random() < INFRARED_SHARE,
            mirrored=random.random() < 0.5,
        )

    def film(self, portrait: Array, mesh: Mesh, random: np.random.Generator) -> Shot | None:
        """Shoot a portrait and measure its face. Return None if the mesh no longer sees one."""
        image, middle = self.shoot(portrait, random), self.size / 2
        faces = mesh.refine(image, [RotatedRoi(middle, middle, FACE_SHARE * self.size)])
        return Shot(image, faces[0]) if faces else None

    def shoot(self, portrait: Array, random: np.random.Generator) -> Array:
        """Return a square BGR portrait as this camera sees it. Framing, focus and light shift between shots."""
        change = 3.5 if random.random() < RELIT_SHARE else 1
        image = cv2.resize(self._frame(portrait, random), (self.size, self.size), interpolation=cv2.INTER_AREA)
        if self.infrared:
            image = cv2.transform(image, INFRARED_MIX)
        elif self.grey:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        tones = 255 * np.linspace(0, 1, 256) ** (self.gamma * np.exp(random.normal(0, 0.05 * change)))
        steps, (across, down) = np.linspace(-1, 1, self.size), self.slant + random.normal(0, 0.07 * change, 2)
        light = 1 + np.tanh(across * np.tanh(4 * steps) / 2 + down * steps[:, None])
        if self.infrared:  # Its lamp is beside the lens, and lights the middle of a face most.
            light = light * (0.8 - 0.3 * (steps**2 + steps[:, None] ** 2))
        light *= self.exposure * random.uniform(0.85, 1.05)
        smear_x, smear_y = self.blur_px * np.exp(random.normal(0, 0.12 * change, 2))
        lit = cv2.GaussianBlur(cv2.LUT(image, tones.astype(np.float32)), (0, 0), smear_x, sigmaY=smear_y)
        lit = lit * light.astype(np.float32)[..., None]
        lit = (lit + self.noise * random.standard_normal((self.size, self.size, 1), np.float32)).clip(0)
        shot = cv2.convertScaleAbs(lit[:, ::-1] if self.mirrored else lit)
        _, packed = cv2.imencode(".jpg", shot, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))

    def _frame(self, portrait: Array, random: np.random.Generator) -> Array:
        side = len(portrait)
        x, y = side / 2 + random.normal(0, 0.01 * side, 2)
        aim = RotatedRoi(x, y, side * random.uniform(0.95, 1.05), random.normal(0, 0.05)).to_image(1, (0, 0))
        centred = np.array([[1 / side, 0, -0.5], [0, 1 / side, -0.5], [0, 0, 1]])
        matrix = np.vstack([aim, [0, 0, 1]]) @ self.lens @ centred
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(portrait, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
