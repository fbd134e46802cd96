"""The flaws of a real camera, drawn at random."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien.arrays import Array
from mien.face.crop import cut
from mien.face.roi import RotatedRoi

RELIT_SHARE = 0.25  # of shots, whose light has changed markedly since the others


@dataclass(frozen=True)
class Camera:
    size: int
    gamma: float
    blur_px: float
    noise: float
    slant: Array  # how the light changes across and down the picture
    quality: int  # of JPEG
    grey: bool
    mirrored: bool

    @classmethod
    def sample(cls, random: np.random.Generator) -> "Camera":
        return cls(
            size=int(random.integers(100, 300)),
            gamma=float(np.exp(random.uniform(-0.5, 0.6))),
            blur_px=random.uniform(0.3, 1.1),
            noise=random.uniform(0, 5),
            slant=random.normal(0, 0.25, 2),
            quality=int(random.integers(35, 100)),
            grey=random.random() < 0.4,
            mirrored=random.random() < 0.5,
        )

    def shoot(self, portrait: Array, random: np.random.Generator) -> Array:
        """A square BGR portrait as this camera sees it. Framing, focus and light shift between shots."""
        side, change = len(portrait), 3.5 if random.random() < RELIT_SHARE else 1
        x, y = side / 2 + random.normal(0, 0.01 * side, 2)
        image = cut(portrait, RotatedRoi(x, y, side * random.uniform(0.95, 1.05), random.normal(0, 0.05)), side)
        image = cv2.resize(image, (self.size, self.size), interpolation=cv2.INTER_AREA)
        if self.grey:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        tones = 255 * np.linspace(0, 1, 256) ** (self.gamma * np.exp(random.normal(0, 0.05 * change)))
        steps, (across, down) = np.linspace(-1, 1, self.size), self.slant + random.normal(0, 0.07 * change, 2)
        light = (1 + np.tanh(across * np.tanh(4 * steps) / 2 + down * steps[:, None])) * random.uniform(0.85, 1.05)
        smear_x, smear_y = self.blur_px * np.exp(random.normal(0, 0.12 * change, 2))
        lit = cv2.GaussianBlur(cv2.LUT(image, tones.astype(np.float32)), (0, 0), smear_x, sigmaY=smear_y)
        lit = lit * light.astype(np.float32)[..., None]
        lit = lit + self.noise * random.standard_normal((self.size, self.size, 1), np.float32)
        shot = cv2.convertScaleAbs(lit[:, ::-1] if self.mirrored else lit)
        _, packed = cv2.imencode(".jpg", shot, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
        return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
