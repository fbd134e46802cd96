"""A recipe is a TOML file that names a model's branches and says how to train them."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mien.errors import MienError
from mien.model.features import Feature, Flow, Pixels
from mien.model.fusion import Rule
from mien.model.manifest import Positive, Share

BUILT_IN = Path(__file__).with_name("recipes")
OWN = "own"  # This `data` is whatever datasets the user names.
Count = Annotated[int, msgspec.Meta(gt=0)]
BranchName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_]+$")]
Source = Literal["ferplus", "cremad", "fairface", "synthetic"]
Backbone = Literal["vgg16", "resnet18"]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Schedule(Table, frozen=True, kw_only=True):
    epochs: Count
    learning_rate: Positive = 3e-3
    batch: Annotated[int, msgspec.Meta(ge=2)] = 128
    balance: Share = 0.0  # At 1 every class counts alike in the loss, and at 0 each is as frequent as it is.


class TeacherSettings(Schedule, frozen=True):
    """A pretrained network is tuned on this schedule."""

    backbone: Literal["resnet18", "dinov2"] = "resnet18"
    size: Annotated[int, msgspec.Meta(ge=48)] = 96  # The view is enlarged to this many pixels for the teacher.
    share: Share = 0.5  # The teacher has this share of the loss, and the row's label or votes have the rest.
    weights: str | None = None  # It names ResNet's safetensors file or DINOv2's folder, in place of a download.


class StartSettings(Table, frozen=True):
    """A bundle's CNN of the same stages gives the first weights, and labels the rows that have none."""

    branch: str
    bundle: str | None = None  # None means the default bundle.


class CnnSettings(Schedule, frozen=True, tag_field="kind", tag="cnn"):
    stages: list[list[Count]]  # Each stage lists the widths of its 3x3 convolutions, and ends by halving the image.
    start: StartSettings | None = None
    teacher: TeacherSettings | None = None
    occlusion: bool = False  # One more output says whether the mouth or the eyes are hidden.


class BasicCnnSettings(Schedule, frozen=True, tag_field="kind", tag="basic_cnn"):
    pass


class HeadSettings(Schedule, frozen=True, tag_field="kind", tag="head"):
    """A strided head is trained on the last two layers of a frozen backbone."""

    backbone: Backbone
    weights: str | None = None  # It names a safetensors file, in place of a download.
    ferplus_rows: Count = 6000


class InnerSettings(Table, frozen=True, tag_field="kind", tag="inner"):
    """The first stages of a bundle's CNN branch serve as a frozen encoder."""

    branch: str
    bundle: str | None = None  # None means the default bundle.
    stage: Count | None = None  # The SVM reads this stage's output. None means the last stage.


class SvmSettings(Table, frozen=True, tag_field="kind", tag="svm"):
    components: Count
    cost: Positive = 3.0
    gamma: Positive = 0.3  # It is divided by the total variance of what the kernel sees.
    shrinkage: Positive | None = None  # If given, classes are whitened, with this share of their mean variance added.
    standardise: bool = True
    max_examples: Count | None = None  # Fewer examples make fewer support vectors, and a faster kernel.
    encoder: HeadSettings | InnerSettings | None = None
    since_rest: bool = False


class BranchRecipe(Table, frozen=True):
    feature: Feature
    classifier: CnnSettings | BasicCnnSettings | SvmSettings
    data: Literal["own", Source] | Annotated[dict[Source, Positive], msgspec.Meta(min_length=1)] = "own"
    trust: Positive = 1.0
    rest_discount: Share = 0.0
    stills_only: bool = False  # Live video does not run this branch.

    def __post_init__(self) -> None:
        svm = self.classifier if isinstance(self.classifier, SvmSettings) else None
        if not svm and not isinstance(self.feature, Pixels | Flow):
            raise ValueError("a CNN reads `pixels` or `flow`")
        cnn = self.classifier if isinstance(self.classifier, CnnSettings) else None
        reads_faces = (svm and svm.encoder) or (cnn and (cnn.teacher or cnn.occlusion))
        if reads_faces and not (isinstance(self.feature, Pixels) and self.feature.view.colour == "grey"):
            raise ValueError("an `encoder`, a `teacher` or `occlusion` needs grey `pixels`")
        reads_unlabelled = cnn and (cnn.start or cnn.teacher or cnn.occlusion)
        if "fairface" in self.sources and not (reads_unlabelled and len(self.sources) > 1):
            raise ValueError("FairFace has no labels, so it needs other `data`, and `start`, `teacher` or `occlusion`")
        if isinstance(self.feature, Pixels) and self.feature.mean:
            raise ValueError("`mean` and `deviation` are for networks trained elsewhere")
        if self.since_rest and self.has_head:
            raise ValueError("a `head` cannot be trained on the change `since_rest`")
        if sum(map(bool, [self.feature.relative, self.since_rest, self.rest_discount])) > 1:
            raise ValueError("only one of a motion feature, `since_rest` and `rest_discount` can go in a branch")
        if self.sources.keys() & {"ferplus", "fairface"} and self.relative:
            raise ValueError("this branch needs resting faces, which FERPlus and FairFace lack")

    @property
    def sources(self) -> dict[str, float]:
        """Return each of its datasets, with how often an epoch draws each of that one's rows."""
        return {self.data: 1.0} if isinstance(self.data, str) else {str(name): n for name, n in self.data.items()}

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
    rest_above: Share | None = None  # It replaces the gate's fitted threshold.
    flows: list[Literal["cpu", "tvl1", "vpi", "nvof"]] = []  # These engines are learnt from, besides the one in use.
    # This share of the synthetic validation people's neutral pairs must read neutral.
    keep_neutral: Share | None = None
    temporal: bool = False  # Fit a model over time on CREMA-D's calibration actors and on synthetic onsets.
    max_rows: Count | None = None
    pairs_per_person: Count = 96
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0

    def __post_init__(self) -> None:
        if self.gate and (self.gate not in self.branches or self.branches[self.gate].relative):
            raise ValueError("`gate` must name a branch that needs no resting face")
        if any(b.stills_only for b in self.branches.values()) and (
            not self.gate or self.branches[self.gate].stills_only
        ):
            raise ValueError("`stills_only` needs a `gate` that is another branch")
        if len({branch.data == "own" for branch in self.branches.values()}) > 1:
            raise ValueError("either every branch has `data`, or none has")
        if self.weights == "fitted" and not self.on_own_data:
            raise ValueError('`weights = "fitted"` needs every branch to answer on the same rows, so none takes `data`')
        if self.keep_neutral and (
            self.fusion != "product" or all("synthetic" not in b.sources for b in self.branches.values())
        ):
            raise ValueError('`keep_neutral` needs synthetic `data` and `fusion = "product"`')

        if self.temporal and not self.sources >= {"cremad", "synthetic"}:
            raise ValueError("`temporal` needs `cremad` and `synthetic` among the branches' `data`")

    @property
    def sources(self) -> set[str]:
        return {source for branch in self.branches.values() for source in branch.sources}

    @property
    def on_own_data(self) -> bool:
        return all(branch.data == "own" for branch in self.branches.values())


def load(name: str) -> Recipe:
    """Return a built-in recipe by its name, or any other by its path."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    try:
        return msgspec.toml.decode(built_in.get(name, Path(name)).read_text("utf-8-sig"), type=Recipe)
    except OSError as error:
        raise MienError(
            f"cannot read the recipe {name} ({error.strerror}); name a TOML file or one of: {', '.join(built_in)}"
        ) from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MienError(f"the recipe {name} is invalid ({error}); see docs/recipes.md") from error
