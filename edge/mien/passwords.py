"""What may be shown of a source in logs, messages and the list of processes.

Cameras take passwords in a URL's user, path or query, and in any property of a pipeline. So nothing here looks for
the secret: each function keeps only the parts that cannot hold one.
"""

import os
import re
import sys
from itertools import pairwise
from pathlib import Path

HIDDEN = "..."
_SCHEME = re.compile(r"([a-z][a-z0-9]*)://", re.I)
# An @ after the host may end a password that holds a slash, and then what looks like the host is part of it.
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[a-z0-9._-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)(?:[/?#][^@]*)?", re.I)
# This matches a word of a pipeline, with any quoted or escaped text in it. An unclosed quote takes all the rest.
_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|=\s*|[^\s"'\\=])+""", re.S)


def scheme_of(text: str) -> str | None:
    return found[1].lower() if (found := _SCHEME.match(text)) else None


def shown_url(url: str) -> str:
    """Return a URL's scheme, host and port, or only its scheme if the host cannot be told from a password."""
    host = _HOST.fullmatch(url.partition("://")[2])
    return f"{scheme_of(url)}://{host[1] if host else HIDDEN}"


def element_names(pipeline: str) -> list[str]:
    """Return the first word of a GStreamer pipeline and those that follow a link, leaving out caps and URLs."""
    words = ["!", *_WORD.findall(re.sub(r"\s+=", "=", pipeline))]
    return [word for link, word in pairwise(words) if link == "!" and re.fullmatch(r"\w[\w-]*", word)]


def shown_pipeline(pipeline: str) -> str:
    return f"gst://{' ! '.join(element_names(pipeline)) or HIDDEN}"


def is_path(text: str, folder: Path = Path()) -> bool:
    """Return whether the text is surely a file's path, and not a URL or a pipeline that has lost its scheme."""
    if re.fullmatch(r"[^/:=@]+|\.{0,2}/(?!/)(?!.*://).*", text, re.S):
        return True
    first = text.partition("/")[0]
    return os.path.lexists(folder / text) or (bool(first) and os.path.lexists(folder / first))


def hide_from_title() -> None:
    """Rewrite this process's command line, which every user can read."""
    shown = [_shown_argument(word) for word in sys.argv]
    if shown != sys.argv:
        from setproctitle import setproctitle

        setproctitle(" ".join(shown))


def _shown_argument(word: str) -> str:
    if option := re.fullmatch(r"(--[\w-]+=)(.*)", word, re.S):
        return option[1] + _shown_argument(option[2])
    if scheme := scheme_of(word):
        return shown_pipeline(word.partition("://")[2]) if scheme == "gst" else shown_url(word)
    return word if is_path(word) else HIDDEN
