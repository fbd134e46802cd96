"""Recipes: TOML files that name a model's branches and how to train them."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mien.errors import MienError
from mien.model.features import Feature

BUILT_IN = Path(__file__).with_name("recipes")
Count = Annotated[int, msgspec.Meta(gt=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class CnnSettings(_Table, frozen=True, tag_field="kind", tag="cnn"):
    stages: list[list[Count]]  # the widths of each stage's 3x3 convolutions; a stage ends by halving the image
    epochs: Count
    learning_rate: Positive = 3e-3
    balance: Share = 0.0  # 1 makes every class count alike in the loss; 0 leaves them as frequent as they are


class SvmSettings(_Table, frozen=True, tag_field="kind", tag="svm"):
    components: Count
    cost: Positive = 1.0


class BranchRecipe(_Table, frozen=True):
    data: Literal["ferplus", "synthetic"]
    feature: Feature
    classifier: CnnSettings | SvmSettings
    trust: Positive = 1.0
    rest_discount: Share = 0.0


class Recipe(_Table, frozen=True):
    name: str
    branches: Annotated[dict[Annotated[str, msgspec.Meta(pattern=r"^\w+$")], BranchRecipe], msgspec.Meta(min_length=1)]
    gate: str
    pairs_per_person: Count = 96
    seed: int = 0

    def __post_init__(self) -> None:
        if self.gate not in self.branches or self.branches[self.gate].feature.relative:
            raise ValueError("`gate` must name a branch that needs no resting face")
        for name, branch in self.branches.items():
            if branch.data == "ferplus" and branch.feature.relative:
                raise ValueError(f"branch {name} needs resting faces, which FERPlus lacks")


def load(name: str) -> Recipe:
    """A built-in recipe by its name, or any other by its path."""
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    try:
        return msgspec.toml.decode(built_in.get(name, Path(name)).read_text("utf-8-sig"), type=Recipe)
    except OSError as error:
        raise MienError(
            f"cannot read the recipe {name} ({error.strerror}); name a TOML file or one of: {', '.join(built_in)}"
        ) from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MienError(f"the recipe {name} is invalid ({error}); see docs/training.md") from error
