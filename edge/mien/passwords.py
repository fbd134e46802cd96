"""Keeping cameras' credentials out of logs, messages and the list of processes."""

import re
import sys

_SECRETS = re.compile(r"""(?<=://)\S*@|(?:pw|password|passphrase)=(?:"[^"]*"|'[^']*'|\S*)|(?<=\w)\?\S+""", re.I)


def scrub(text: object) -> str:
    """One line, without the credentials and queries of any URL or pipeline quoted in it."""
    return " ".join(_SECRETS.sub("", str(text)).split())


def bare_url(url: str) -> str:
    """Without its credentials, whatever characters they hold, and its query."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


def hide_from_title() -> None:
    """Every user can read a process's command line."""
    shown = [word if "://" not in word else scrub(word) if "gst://" in word else bare_url(word) for word in sys.argv]
    if shown != sys.argv:
        from setproctitle import setproctitle

        setproctitle(" ".join(shown))
