"""The flaws of a real camera, drawn at random."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien.arrays import Array
from mien.face.crop import Square


@dataclass(frozen=True)
class Camera:
    size: int
    gamma: float
    blur_px: float
    noise: float
    grey: bool
    mirrored: bool

    @classmethod
    def sample(cls, random: np.random.Generator) -> "Camera":
        return cls(
            size=int(random.integers(120, 300)),
            gamma=float(np.exp(random.uniform(-0.5, 0.5))),
            blur_px=random.uniform(0.3, 1.1),
            noise=random.uniform(0, 5),
            grey=random.random() < 0.4,
            mirrored=random.random() < 0.5,
        )

    def shoot(self, portrait: Array, random: np.random.Generator) -> Array:
        """A square BGR portrait as this camera sees it. Framing and light shift a little between shots."""
        side = len(portrait)
        x, y = side / 2 + random.normal(0, 0.01 * side, 2)
        image = Square(x, y, side * random.uniform(0.95, 1.05), random.normal(0, 0.05)).cut(portrait, side)
        image = cv2.resize(image, (self.size, self.size), interpolation=cv2.INTER_AREA)
        if self.grey:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        tones = (255 * np.linspace(0, 1, 256) ** (self.gamma * random.uniform(0.93, 1.07))).astype(np.float32)
        light = 1 + random.normal(0, 0.08) * np.linspace(-1, 1, self.size, dtype=np.float32)[:, None]
        lit = cv2.GaussianBlur(cv2.LUT(image, tones), (0, 0), self.blur_px) * light
        lit = lit + self.noise * random.standard_normal((self.size, self.size, 1), np.float32)
        return cv2.convertScaleAbs(lit[:, ::-1] if self.mirrored else lit)
