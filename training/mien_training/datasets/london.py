"""This module reads the Face Research Lab London Set, which shows each person neutral and smiling."""

from dataclasses import dataclass
from pathlib import Path

CREDIT = "Face Research Lab London Set (DeBruine and Jones, 2017), CC BY 4.0."
RESTING, SMILING = "neutral_front", "smiling_front"


@dataclass(frozen=True)
class Person:
    number: int
    resting: Path
    smiling: Path | None


def matches(root: Path) -> bool:
    return (root / RESTING).is_dir()


def people(root: Path, split: str) -> list[Person]:
    """Return the people of a split.

    In order of name, every fifth from the first is validation, and every fifth from the second is test.
    """
    smiles = {path.name.split("_")[0]: path for path in (root / SMILING).glob("*.jpg")}
    return [
        Person(number, path, smiles.get(path.name.split("_")[0]))
        for number, path in enumerate(sorted((root / RESTING).glob("*.jpg")))
        if {0: "validation", 1: "test"}.get(number % 5, "train") == split
    ]
