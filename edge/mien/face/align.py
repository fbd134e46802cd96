"""Views: upright grey squares of a face, framed the same way whatever its place, size and roll."""

from typing import Annotated

import cv2
import msgspec

from mien.arrays import Array
from mien.face.crop import Square
from mien.face.pose import Head

FACE_DEPTH = -0.15  # head space; about the depth of the lips and brows, so that they stay centred in a turn
MAX_OVERSAMPLING = 4


class View(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`span` and `centre` (the drop below the eyes) are in units of the outer eye corners' distance."""

    size: Annotated[int, msgspec.Meta(ge=16, le=512)]
    span: Annotated[float, msgspec.Meta(gt=0)]
    centre: float

    def square(self, head: Head) -> Square:
        x, y, _ = (head.origin + head.scale * (head.rotation @ (0, self.centre, FACE_DEPTH))).tolist()
        return Square(x, y, self.span * head.scale, head.roll_rad)

    def cut(self, image: Array, head: Head) -> Array:
        """uint8 (size, size) from a BGR image. A large face is averaged down, since sampling would alias."""
        square = self.square(head)
        factor = min(max(round(square.side / self.size / 1.5 + 0.4), 1), MAX_OVERSAMPLING)
        grey = cv2.cvtColor(square.cut(image, self.size * factor), cv2.COLOR_BGR2GRAY)
        return cv2.resize(grey, (self.size, self.size), interpolation=cv2.INTER_AREA)
