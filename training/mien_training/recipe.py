"""Recipes: TOML files that name a model's branches and how to train them."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mien.errors import MienError
from mien.model.features import Feature, Flow, Pixels
from mien.model.fusion import Rule
from mien.model.manifest import Positive, Share

BUILT_IN = Path(__file__).with_name("recipes")
Count = Annotated[int, msgspec.Meta(gt=0)]
BranchName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_]+$")]
Backbone = Literal["vgg16", "resnet18"]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Schedule(Table, frozen=True, kw_only=True):
    epochs: Count
    learning_rate: Positive = 3e-3
    batch: Annotated[int, msgspec.Meta(ge=2)] = 128
    balance: Share = 0.0  # 1 makes every class count alike in the loss; 0 leaves them as frequent as they are


class TeacherSettings(Schedule, frozen=True):
    """ResNet-18, from its ImageNet weights."""

    size: Annotated[int, msgspec.Meta(ge=48)] = 96  # to which it enlarges the view
    share: Share = 0.5  # of each target; the rest is the row's own label or votes
    weights: str | None = None  # a safetensors file, in place of a download


class CnnSettings(Schedule, frozen=True, tag_field="kind", tag="cnn"):
    stages: list[list[Count]]  # the widths of each stage's 3x3 convolutions; a stage ends by halving the image
    teacher: TeacherSettings | None = None


class BasicCnnSettings(Schedule, frozen=True, tag_field="kind", tag="basic_cnn"):
    pass


class HeadSettings(Schedule, frozen=True, tag_field="kind", tag="head"):
    """A frozen backbone, and a strided head that is trained on its last two layers."""

    backbone: Backbone
    weights: str | None = None  # a safetensors file, in place of a download
    ferplus_rows: Count = 6000


class InnerSettings(Table, frozen=True, tag_field="kind", tag="inner"):
    """The inside of a CNN branch of a bundle, frozen."""

    branch: str
    bundle: str | None = None  # the default's, if none
    stage: Count | None = None  # whose output to take; the last, if none


class SvmSettings(Table, frozen=True, tag_field="kind", tag="svm"):
    components: Count
    cost: Positive = 3.0
    gamma: Positive = 0.3  # over the total variance of what the kernel sees
    shrinkage: Positive | None = None  # whiten the spread within classes, adding this share of its mean variance
    standardise: bool = True
    max_examples: Count | None = None  # fewer make fewer support vectors, and a faster kernel
    encoder: HeadSettings | InnerSettings | None = None
    since_rest: bool = False


class BranchRecipe(Table, frozen=True):
    feature: Feature
    classifier: CnnSettings | BasicCnnSettings | SvmSettings
    data: Literal["own", "ferplus", "synthetic"] = "own"
    trust: Positive = 1.0
    rest_discount: Share = 0.0

    def __post_init__(self) -> None:
        svm = self.classifier if isinstance(self.classifier, SvmSettings) else None
        if not svm and not isinstance(self.feature, Pixels | Flow):
            raise ValueError("a CNN reads `pixels` or `flow`")
        pretrained = (svm and svm.encoder) or (isinstance(self.classifier, CnnSettings) and self.classifier.teacher)
        if pretrained and not (isinstance(self.feature, Pixels) and self.feature.view.colour == "grey"):
            raise ValueError("an `encoder` or a `teacher` reads grey `pixels`")
        if isinstance(self.feature, Pixels) and self.feature.mean:
            raise ValueError("`mean` and `deviation` are for networks trained elsewhere")
        if self.since_rest and self.has_head:
            raise ValueError("a `head` cannot be trained on the change `since_rest`")
        if sum(map(bool, [self.feature.relative, self.since_rest, self.rest_discount])) > 1:
            raise ValueError("only one of a motion feature, `since_rest` and `rest_discount` can go in a branch")
        if self.data == "ferplus" and self.relative:
            raise ValueError("this branch needs resting faces, which FERPlus lacks")

    @property
    def since_rest(self) -> bool:
        return isinstance(self.classifier, SvmSettings) and self.classifier.since_rest

    @property
    def has_head(self) -> bool:
        return isinstance(self.classifier, SvmSettings) and isinstance(self.classifier.encoder, HeadSettings)

    @property
    def relative(self) -> bool:
        return self.feature.relative or self.since_rest


class Recipe(Table, frozen=True):
    name: str
    branches: Annotated[dict[BranchName, BranchRecipe], msgspec.Meta(min_length=1)]
    fusion: Rule = "sum"
    weights: Literal["recall", "fitted"] = "recall"
    gate: str | None = None
    rest_above: Share | None = None  # in place of the fitted one
    flows: list[Literal["cpu", "tvl1", "vpi", "nvof"]] = []  # engines to learn from, besides the one in use
    keep_neutral: Share | None = None  # of the synthetic validation people's neutral pairs
    max_rows: Count | None = None
    pairs_per_person: Count = 96
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0

    def __post_init__(self) -> None:
        if self.gate and (self.gate not in self.branches or self.branches[self.gate].relative):
            raise ValueError("`gate` must name a branch that needs no resting face")
        if len({branch.data == "own" for branch in self.branches.values()}) > 1:
            raise ValueError("either every branch has `data`, or none has")
        if self.weights == "fitted" and not self.on_own_data:
            raise ValueError('`weights = "fitted"` needs every branch to answer on the same rows, so none takes `data`')
        if self.keep_neutral and (
            self.fusion != "product" or all(b.data != "synthetic" for b in self.branches.values())
        ):
            raise ValueError('`keep_neutral` needs synthetic `data` and `fusion = "product"`')

    @property
    def on_own_data(self) -> bool:
        return all(branch.data == "own" for branch in self.branches.values())


def load(name: str) -> Recipe:
    """A built-in recipe by its name, or any other by its path."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    try:
        return msgspec.toml.decode(built_in.get(name, Path(name)).read_text("utf-8-sig"), type=Recipe)
    except OSError as error:
        raise MienError(
            f"cannot read the recipe {name} ({error.strerror}); name a TOML file or one of: {', '.join(built_in)}"
        ) from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MienError(f"the recipe {name} is invalid ({error}); see docs/recipes.md") from error
