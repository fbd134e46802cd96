"""Detection and landmarks together."""

from collections.abc import Iterable, Sequence

from mien.arrays import Array
from mien.face import networks
from mien.face.landmarks import Landmarks
from mien.face.roi import RotatedRoi, is_new
from mien.limits import MAX_FACES
from mien.perception.detector import Detector, Scan, plan_scans
from mien.perception.mesh import Mesh
from mien.perception.settings import SETTINGS
from mien.runtime.contract import Runtime


class Finder:
    def __init__(self, runtime: Runtime) -> None:
        networks.ensure()
        self.detector = Detector(runtime)
        self.mesh = Mesh(runtime)

    def search(self, image: Array, scans: Iterable[Scan], known: Sequence[RotatedRoi] = ()) -> list[Landmarks]:
        """Return the faces that these scans of a BGR image find outside the known regions, largest first."""
        faces: list[Landmarks] = []
        taken = list(known)
        for scan in scans:
            regions = [region for region in self.detector.scan(image, scan) if is_new(region, taken)]
            regions.sort(key=lambda region: -region.side)
            for face in self.mesh.refine(image, regions[:MAX_FACES]):
                if is_new(face.region, taken):
                    taken.append(face.region)
                    faces.append(face)
        return sorted(faces, key=lambda face: -face.size)[:MAX_FACES]

    def find(self, image: Array) -> list[Landmarks]:
        """Return every face of a BGR still, largest first."""
        height, width = image.shape[:2]
        roomy = RotatedRoi(width / 2, height / 2, SETTINGS.crop_room * max(width, height))
        return self.search(image, plan_scans(width, height)) or self.search(image, [Scan(networks.SHORT_RANGE, roomy)])
