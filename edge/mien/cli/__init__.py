"""The `mien` command. Each subcommand imports what it needs only when it runs."""

import logging
import os
import sys

import click

from mien import __version__
from mien.cli import analyze, bench, demo, doctor, evaluate, export, prepare, run, status, train, watch
from mien.errors import MienError
from mien.events.client import DaemonError

COMMANDS = (analyze, bench, demo, doctor, evaluate, export, prepare, run, status, train, watch)


@click.group(commands=[module.command for module in COMMANDS], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mien")
def group() -> None:
    """Facial-expression events for robot controllers. Start with `mien demo`."""


def main() -> None:
    # We name what is wrong with a file ourselves; the decoders would add their own chatter.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # OpenBLAS otherwise starts a spinning thread a core, in every process, before it can be told not to.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="mien: %(message)s")
    logging.getLogger("mien").setLevel(logging.INFO)
    try:
        group(prog_name="mien")
    except (MienError, DaemonError) as error:
        sys.exit("mien: " + " ".join(str(error).splitlines()))
    except OSError as error:
        sys.exit(f"mien: {error}; check the path, its permissions and the free space")
