"""What kind of machine this is."""

import os
from pathlib import Path


def host_path(path: str) -> Path:
    """Return the path of one of the board's system files. $MIEN_HOST_ROOT names where a container has the host's."""
    return Path(os.environ.get("MIEN_HOST_ROOT") or "/") / path.lstrip("/")


def jetson_release() -> str | None:
    """Return the first line of the Jetson Linux release, or None on any other machine."""
    release = host_path("/etc/nv_tegra_release")
    return release.read_text().partition("\n")[0].lstrip("# ") if release.is_file() else None
