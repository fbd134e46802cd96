"""Detection and landmarks together."""

from collections.abc import Iterable, Sequence

from mien.arrays import Array
from mien.face import models
from mien.face.crop import Square
from mien.face.detect import Detector, Scan, plan_scans
from mien.face.landmarks import Landmarks, Mesh
from mien.runtime.contract import MAX_BATCH, Runtime

MAX_FACES = MAX_BATCH
CROP_ROOM = 1.6  # the detectors expect some room around a face, which a tight crop lacks
SAME_FACE = 0.25  # of a region's side: regions whose centres are closer than this hold one face


def separation(a: Square, b: Square) -> float:
    """The distance between two regions' centres, as a share of the larger side."""
    return abs(complex(a.x - b.x, a.y - b.y)) / max(a.side, b.side)


def is_new(region: Square, known: Iterable[Square]) -> bool:
    return all(separation(region, other) >= SAME_FACE for other in known)


class Finder:
    def __init__(self, runtime: Runtime) -> None:
        models.ensure()
        self.detector = Detector(runtime)
        self.mesh = Mesh(runtime)

    def search(self, image: Array, scans: Iterable[Scan], known: Sequence[Square] = ()) -> list[Landmarks]:
        """The faces that these scans of a BGR image find outside the known regions, largest first."""
        faces: list[Landmarks] = []
        taken = list(known)
        for scan in scans:
            regions = [region for region in self.detector.scan(image, scan) if is_new(region, taken)]
            regions.sort(key=lambda region: -region.side)
            for face in self.mesh.settle(image, regions[:MAX_FACES]):
                if is_new(face.region, taken):
                    taken.append(face.region)
                    faces.append(face)
        return sorted(faces, key=lambda face: -face.size)[:MAX_FACES]

    def find(self, image: Array) -> list[Landmarks]:
        """Every face of a BGR still, largest first."""
        height, width = image.shape[:2]
        cropped = Scan("near", Square(width / 2, height / 2, CROP_ROOM * max(width, height)))
        return self.search(image, plan_scans(width, height)) or self.search(image, [cropped])
