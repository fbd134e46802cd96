"""Copy a dataset's stills at one crop and resolution, so that no label can be told by where its pictures came from.

usage: common_crop.py DATASET.csv OUT
"""

import csv
import sys
from pathlib import Path

import cv2

from mien.capture.images import read_image
from mien.face.align import View
from mien.perception.finder import Finder
from mien.runtime import open_runtime

# This is as small and coarse as the tightest crops in common copies of CK+. The margin gives the detector a head's
# room.
CROP = View(size=104, span=1.72, centre=0.15, align="eyes")
SHOWN_PX, MARGIN_PX = 208, 104


def main(table: Path, out: Path) -> None:
    finder = Finder(open_runtime("onnxruntime"))
    with table.open(newline="") as file:
        names = {row[column] for row in csv.DictReader(file) for column in ("path", "neutral")}
    for name in sorted(names):
        image = read_image(table.parent / name)
        face = cv2.resize(CROP.cut(image, finder.find(image)[0]), (SHOWN_PX,) * 2, interpolation=cv2.INTER_CUBIC)
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(out / name), cv2.copyMakeBorder(face, *(MARGIN_PX,) * 4, cv2.BORDER_CONSTANT, value=(128,)))
    (out / table.name).write_bytes(table.read_bytes())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
