"""This module classifies still images, which need neither tracking nor a policy."""

from mien.arrays import Array
from mien.errors import MienError
from mien.events.protocol import Face
from mien.face.roi import Shift
from mien.perception.camera import relative_box
from mien.perception.scorer import Prediction
from mien.pipeline.models import Models
from mien.policy.camera import describe
from mien.policy.hysteresis import Verdict


def neutral_reference(models: Models, image: Array, name: str = "the neutral image") -> Prediction:
    """Return the largest face of a still, for other pictures of that person to be compared with."""
    faces = models.finder.find(image)
    if not faces:
        raise MienError(f"{name} shows no face; use a frontal picture of the person at rest")
    return models.scorer.predict(image, faces[:1], [None])[0]


def classify(models: Models, image: Array, reference: Prediction | None = None) -> list[Face]:
    """Return the faces of a still, largest first and numbered from 1. `reference` belongs to the largest.

    Where the bundle needs a reference, its gate answers for the others.
    """
    if models.bundle.needs_reference and not reference:
        raise MienError(
            f"the model {models.bundle.manifest.name} compares a face with itself at rest, which a still alone "
            "does not show; give a neutral picture too"
        )
    found, size = models.finder.find(image), (image.shape[1], image.shape[0])
    predictions = models.scorer.predict(image, found, [None if row else reference for row in range(len(found))])
    faces = []
    for number, (face, prediction) in enumerate(zip(found, predictions, strict=True), 1):
        box, top = relative_box(face, Shift(), size), Verdict(models.labels[prediction.scores.argmax()], None)
        faces.append(describe(number, box, face.head.pose, models.labels, prediction.scores.tolist(), top))
    return faces
