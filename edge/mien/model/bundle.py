"""A bundle is a folder of plain data, which is verified when it is opened."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from mien.errors import MienError
from mien.face import networks
from mien.files import sha256
from mien.model.features import Displacement, Geometry, Positions
from mien.model.labels import NEUTRAL
from mien.model.manifest import FORMAT, Gate, Manifest
from mien.model.temporal import TemporalModel
from mien.runtime.contract import Graphs

MANIFEST = "manifest.json"
DEFAULT = Path(__file__).with_name("default")
GENERIC_TEMPORAL = Path(__file__).with_name("temporal.json")
PACKAGED = ("default", "cleared")
# The default lends this branch to a bundle with no gate, since it is surer of a resting face than the one that learnt
# from talk. Of FERPlus's validation faces that reach this score, 19 in 20 are neutral.
LENT_GATE = Gate("stills", rest_above=0.8)


class _Version(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    hash: str  # This is the manifest's hash, and the manifest holds every other file's.

    @cached_property
    def gate_owner(self) -> "Bundle":
        """Return the bundle whose gate serves this one."""
        return self if self.manifest.gate else open_bundle()

    @property
    def gate(self) -> Gate:
        return self.manifest.gate or LENT_GATE

    @cached_property
    def labels(self) -> list[str]:
        """Return the labels of live video, where the gate can say neutral even if the bundle cannot."""
        return self.manifest.labels if NEUTRAL in self.manifest.labels else [NEUTRAL, *self.manifest.labels]

    @cached_property
    def temporal(self) -> TemporalModel:
        """Return its own model over time, or else the one that serves any bundle."""
        return self.manifest.temporal or msgspec.json.decode(GENERIC_TEMPORAL.read_bytes(), type=TemporalModel)

    @property
    def needs_reference(self) -> bool:
        return all(branch.relative for branch in self.manifest.branches.values())

    @property
    def reads_shape(self) -> bool:
        """Return whether a branch reads where the landmarks are, and not only how they have moved."""
        features = [branch.feature for branch in self.manifest.branches.values()]
        return any(
            isinstance(f, Positions | Geometry) or (isinstance(f, Displacement) and f.positions) for f in features
        )

    def networks(self) -> list[Graphs]:
        """Return every network that a runtime may load to serve this bundle, the face models included."""
        placed = [(branch.network, self.folder) for branch in self.manifest.branches.values()]
        placed.append((self.gate_owner.manifest.branches[self.gate.branch].network, self.gate_owner.folder))
        own = dict.fromkeys(network.graphs(folder) for network, folder in placed if network)
        return [*map(networks.graphs, networks.NAMES), *own]


def open_bundle(path: str | os.PathLike[str] | None = None) -> Bundle:
    """Return the verified bundle in a folder, or the packaged one of that name if there is no such folder."""
    folder = DEFAULT if path is None else Path(path)
    if str(folder) in PACKAGED and not folder.exists():
        folder = DEFAULT.with_name(folder.name)
    remedy = "reinstall mien" if folder.parent == DEFAULT.parent else "copy or export it again"
    try:
        if not (folder / MANIFEST).is_file():
            raise MienError(f"{folder} is not a bundle (no {MANIFEST}); name a folder that `mien export` wrote")
        text = (folder / MANIFEST).read_bytes()
        version = msgspec.json.decode(text, type=_Version).format
        if not 1 <= version <= FORMAT:
            raise MienError(f"the bundle {folder} has format {version} and this mien reads 1 to {FORMAT}; upgrade mien")
        manifest = msgspec.json.decode(text, type=Manifest)
        for name, digest in manifest.files.items():
            if sha256(folder / name) != digest:
                raise MienError(f"the bundle {folder} is damaged ({name} does not match its hash); {remedy}")
        return Bundle(folder, manifest, sha256(folder / MANIFEST))
    except OSError as error:
        raise MienError(f"the bundle {folder} is damaged ({error.filename}: {error.strerror}); {remedy}") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MienError(f"the bundle {folder} is damaged ({MANIFEST}: {error}); {remedy}") from error
