"""This module reads FairFace, whose faces of every age and race have no expression labels but a teacher's."""

from pathlib import Path

from mien.errors import MienError
from mien.face.roi import RotatedRoi
from mien_training.datasets.rows import Row, listing

CREDIT = "FairFace (Kärkkäinen and Joo, 2021), CC BY 4.0, without labels."
TABLE = "fairface_label_train.csv"
FACE = RotatedRoi(0.48, 0.48, 1.42)  # This is the median region of its faces, in shares of a picture's side.


def matches(root: Path) -> bool:
    return (root / TABLE).is_file()


def rows(root: Path) -> list[Row]:
    """Return the pictures of the `train` folder, which lies beside the table or one folder down."""
    folder = next((path for path in (root / "train", *sorted(root.glob("*/train"))) if path.is_dir()), None)
    if not folder:
        raise MienError(f"{root} has no train folder; unpack FairFace's images there")
    return [Row(path, "", path.name, votes={}, part="train", crop=FACE, place=str(folder)) for path in listing(folder)]
