"""The built packages on real root filesystems. It takes root, and the tools that `.ci/run` installs."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def package():
    if not os.environ.get("MIEN_TEST_PACKAGES"):
        pytest.skip("MIEN_TEST_PACKAGES does not name the folder that build-deb wrote to")
    return lambda target: next(Path(os.environ["MIEN_TEST_PACKAGES"]).resolve().glob(f"mien_*+{target}_*.deb"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image") / "root"
    yield folder
    subprocess.run(["rm", "-rf", "--one-file-system", folder], check=True)
