"""Records the observations that test_baseline.py replays, and the events that it expects of them.

    python tests/policy/record_baseline.py            after a change to the bundle or to perception
    python tests/policy/record_baseline.py --events   after a deliberate change to the policy alone

The first needs MIEN_TEST_DATA. Read the difference in events.jsonl before committing it.
"""

import argparse
import os
from contextlib import closing
from itertools import takewhile
from pathlib import Path

from mien import observation
from mien.events.protocol import encode
from mien.model.bundle import open_bundle
from mien.pipeline.options import SENSITIVITY, Options
from mien.policy.camera import CameraPolicy
from mien.policy.expression import PolicyConfig

FOLDER = Path(__file__).with_name("baseline")
EVENTS = FOLDER / "events.jsonl"
# This many seconds of each are kept.
CLIPS = {
    "cremad/1001_DFA_NEU_XX.flv": 3,
    "cremad/1001_DFA_HAP_XX.flv": 3,
    "cremad/1001_DFA_ANG_XX.flv": 3,
    "cremad/1001_DFA_SAD_XX.flv": 3,
    "intel/sorry.mkv": 3,
    "intel/head-pose-face-detection-female-and-male.gif": 6,
    "intel/face-demographics-walking-and-pause.gif": 12,
}


def recording(clip):
    return FOLDER / f"{Path(clip).stem}.observations"


def replay(clip):
    """Return the events of a clip's recorded observations, as the protocol's lines. The camera is named after it."""
    bundle = open_bundle()
    config = PolicyConfig(bundle.labels, bundle.manifest.labels, bundle.temporal, SENSITIVITY)
    policy, frames = CameraPolicy(Path(clip).stem, config), observation.decode(recording(clip).read_bytes())
    return [encode(event) for frame in frames for event in policy.update(frame)[1]]


def record(clips):
    from mien.capture import recordings
    from mien.pipeline.camera import CameraPipeline
    from mien.pipeline.models import Models

    for clip, length_s in CLIPS.items():
        with closing(Models(Options(threads=1))) as models:
            models.load()
            pipeline = CameraPipeline(models, clip)
            frames = takewhile(lambda frame, end_s=length_s: frame.t_s < end_s, recordings.frames(clips / clip))
            recording(clip).write_bytes(observation.encode([pipeline.process(*frame).observation for frame in frames]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", action="store_true", help="keep the observations")
    if not parser.parse_args().events:
        if not os.environ.get("MIEN_TEST_DATA"):
            parser.error("set MIEN_TEST_DATA to the folder that holds clips/")
        record(Path(os.environ["MIEN_TEST_DATA"], "clips"))
    EVENTS.write_bytes(b"".join(line for clip in CLIPS for line in replay(clip)))
