"""The self-test proves that a model runs on this machine, before it is trusted to serve."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from mien.capture import recordings
from mien.clip import CLIP
from mien.errors import MienError
from mien.pipeline import stills
from mien.pipeline.models import Models
from mien.pipeline.options import Options
from mien.runtime import open_runtime
from mien.runtime.parity import Reference


def self_test(options: Options) -> None:
    """Load the model, compare each network with its stored outputs, and put a face through every branch."""
    with closing(open_runtime(options.runtime)) as runtime:
        # A named runtime cannot fall back. An engine that does not build is a reason to keep the old model.
        options = replace(options, runtime=runtime.name)
    with closing(Models(options)) as models:
        models.load()
        for graphs in models.bundle.networks():
            stray = Reference.load(graphs.reference).stray(models.runtime.load(graphs), max_batch=1)
            if stray > 1:
                raise MienError(f"{graphs.name} is off by {stray:.3g} times its tolerance; export the model again")
        image = next(recordings.frames(CLIP)).image
        scores = stills.classify(models, image, stills.neutral_reference(models, image))[0].scores
        if not np.isfinite(list(scores.values())).all():
            raise MienError("its scores are not numbers; train the model again")
