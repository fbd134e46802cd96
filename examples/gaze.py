"""Print the pan and tilt that would point a robot's head at the nearest face, ten times a second."""

import asyncio
import math

import mien

FIELD_DEG = (62.0, 48.0)  # Set this to your camera's field of view, across and down.


def angle_deg(position: float, field_deg: float) -> float:
    """Return the angle from the picture's centre to a position in 0..1."""
    return math.degrees(math.atan((2 * position - 1) * math.tan(math.radians(field_deg / 2))))


async def follow() -> None:
    async for event in mien.subscribe(frames=True, max_hz=10):
        if isinstance(event, mien.Frame) and event.faces:
            left, top, right, bottom = max((face.box for face in event.faces), key=lambda box: box[3] - box[1])
            pan, tilt = angle_deg((left + right) / 2, FIELD_DEG[0]), -angle_deg((top + bottom) / 2, FIELD_DEG[1])
            print(f"pan {pan:+.1f} tilt {tilt:+.1f}", flush=True)


asyncio.run(follow())
