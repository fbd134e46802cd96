"""From the folders that the user named to each branch's training and validation examples."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien.errors import MienError
from mien.face.find import Finder
from mien.model.features import Pixels
from mien.model.labels import LABELS
from mien.runtime import open_runtime
from mien_training.datasets import facekit, ferplus, london
from mien_training.examples import Examples
from mien_training.recipe import Recipe
from mien_training.synthesis import pairs

LAYOUTS = {"FERPlus": ferplus, "the London set": london, "ICT-FaceKit": facekit}
NEEDS = {"ferplus": ["FERPlus"], "synthetic": ["the London set", "ICT-FaceKit"]}

log = logging.getLogger("mien")


class Corpus:
    def __init__(self, recipe: Recipe, folders: Sequence[Path]) -> None:
        self._recipe = recipe
        self._roots = {_identify(folder): folder for folder in folders}
        needed = dict.fromkeys(name for branch in recipe.branches.values() for name in NEEDS[branch.data])
        if missing := [name for name in needed if name not in self._roots]:
            raise MienError(f"the recipe {recipe.name} also needs {' and '.join(missing)}; see docs/training.md")
        self._finder = Finder(open_runtime("onnxruntime"))

    def credits(self) -> dict[str, list[str]]:
        branches = self._recipe.branches
        return {name: [LAYOUTS[need].CREDIT for need in NEEDS[branch.data]] for name, branch in branches.items()}

    def examples(self, split: str) -> dict[str, Examples]:
        """By branch. `split` is train or validation."""
        log.info("preparing the %s examples", split)
        recipe, found = self._recipe, {}
        if features := {branch.feature for branch in recipe.branches.values() if branch.data == "synthetic"}:
            kit, people = (
                facekit.load(self._roots["ICT-FaceKit"]),
                london.people(self._roots["the London set"], split),
            )
            if len(people) < (2 if split == "train" else 1):
                raise MienError(f"the London set has too few people for the {split} split; it needs at least four")
            synthetic = pairs.examples(kit, people, recipe.pairs_per_person, features, self._finder, recipe.seed)
        for name, branch in recipe.branches.items():
            if branch.data == "synthetic":
                found[name] = synthetic[branch.feature]
            else:
                assert isinstance(branch.feature, Pixels)  # the only feature that needs no resting face
                found[name] = ferplus.examples(self._roots["FERPlus"], split, branch.feature, self._finder.mesh)
            if absent := [label for index, label in enumerate(LABELS) if not np.any(found[name].labels == index)]:
                raise MienError(f"branch {name} has no {split} example of {absent[0]}; use the whole dataset")
        return found


def _identify(folder: Path) -> str:
    for name, layout in LAYOUTS.items():
        if layout.matches(folder):
            return name
    raise MienError(f"{folder} is not a folder of {', '.join(LAYOUTS)}; see docs/training.md for their layouts")
