"""A trained folder to a bundle."""

from pathlib import Path

import joblib
import numpy as np

import mien
from mien.errors import MienError
from mien.files import replacing, sha256
from mien.model.bundle import MANIFEST, open_bundle
from mien.model.manifest import Branch, Cnn, Manifest, Svm
from mien_export import cnn, svm, trained
from mien_export.output import require_replaceable, write_json


def export(source: Path, target: Path) -> Manifest:
    """An earlier bundle at `target` is replaced only once every branch has passed its check."""
    model = trained.read(source)
    require_replaceable(target, lambda folder: {MANIFEST, *open_bundle(folder).manifest.files})
    with replacing(target) as folder:
        branches, parity = {}, {}
        for name, branch in model.branches.items():
            try:
                classifier, parity[name] = _export_branch(name, branch, source, folder)
            except (MienError, OSError):
                raise
            except Exception as error:  # ONNX, joblib and NumPy each fail on a damaged file in their own ways
                raise MienError(f"cannot export {name} from {source} ({error!r}); run `mien train` again") from error
            branches[name] = Branch(branch.feature, classifier, branch.weights, branch.rest_discount)
        manifest = Manifest(
            name=model.name,
            labels=model.labels,
            branches=branches,
            gate=model.gate,
            files={path.name: sha256(path) for path in sorted(folder.iterdir())},
            parity=parity,
            provenance=model.provenance | {"exported_by": f"mien {mien.__version__}"},
        )
        write_json(folder / MANIFEST, manifest)
        open_bundle(folder)
    return manifest


def _export_branch(
    name: str, branch: trained.TrainedBranch, source: Path, folder: Path
) -> tuple[Cnn | Svm, dict[str, float]]:
    with np.load(source / branch.samples) as samples:
        if branch.kind == "svm":
            kernel = Svm(f"{name}.npz")
            return kernel, svm.export(joblib.load(source / branch.model), samples["inputs"], folder / kernel.arrays)
        forms = ("fp32.onnx", "reference.npz", "int8-cpu.onnx", "int8-tensorrt.onnx")
        fp32, reference, int8_cpu, int8_tensorrt = (f"{name}.{form}" for form in forms)
        network = Cnn(fp32, reference, int8_cpu, int8_tensorrt, branch.temperature)
        arrays = samples["calibration"], samples["inputs"], samples["labels"]
        return network, cnn.export(source / branch.model, *arrays, network.graphs(folder))
