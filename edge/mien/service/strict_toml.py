"""Reading a TOML file strictly: each mistake is reported with its line, its key and the nearest valid spelling."""

import difflib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from mien.errors import MienError
from mien.passwords import HIDDEN

MAX_BYTES = 65536
T = TypeVar("T", bound=msgspec.Struct)
Keys = tuple[str, ...]


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise MienError(f"{path} is over {MAX_BYTES} bytes; name a config file")
            self._text = content.decode("utf-8-sig")
            self.root: dict[str, Any] = msgspec.toml.decode(self._text)
        except OSError as error:
            raise MienError(f"cannot read {path} ({error.strerror}); check the path and its permissions") from error
        except UnicodeError as error:
            raise MienError(f"{path} is not UTF-8 text; save it as that") from error
        except (msgspec.DecodeError, RecursionError) as error:
            # These are the parser's only messages that quote more than one character of the file.
            cause = re.sub(r"^(Cannot|Duplicate) .*(?= \(at )", "a key or a table is given twice", str(error))
            raise MienError(f"{path} is not valid TOML: {cause}; mend that line, with any text in quotes") from error

    def table(self, keys: Keys, kind: type[T], others: Sequence[str] = ()) -> T:
        """Return a table as `kind`. `others` are the keys of other tables, for a line under the wrong heading."""
        table = reduce(getitem, keys, self.root)
        if not isinstance(table, dict):
            raise self.error(keys, f"this must be a table; write [{'.'.join(keys)}], with its settings under it")
        types = {field.name: field.type for field in msgspec.structs.fields(kind)}
        for key, value in table.items():
            if key in others and key not in types:
                raise self.error((*keys, key), "this key belongs elsewhere; move it to its own table, or above all")
            if key not in types:
                raise self.error((*keys, key), f"there is no such key; {_nearest(key, list(types))}")
            try:
                msgspec.convert(value, types[key])
            except msgspec.ValidationError as error:
                raise self.error((*keys, key), _correction(value, types[key])) from error
        return msgspec.convert(table, kind)

    def error(self, keys: Keys, complaint: object) -> MienError:
        shown = (key if re.fullmatch(r"[\w -]+", key) else HIDDEN for key in keys)  # A source may stand in for a key.
        return MienError(f"{self.path}{self._line(keys)}: {'.'.join(shown)}: {complaint}")

    def _line(self, keys: Keys) -> str:
        """Return ", line N" for a key, or nothing.

        The parser keeps no positions, so this finds the shortest start of the file that has the key.
        """
        lines = self._text.split("\n")
        for count, line in enumerate(lines, 1):
            if keys[-1] in line and not line.lstrip().startswith("#"):
                with suppress(msgspec.DecodeError, LookupError):
                    reduce(getitem, keys, msgspec.toml.decode("\n".join(lines[:count]) + "\n"))
                    return f", line {count}"
        return ""


def _nearest(word: str, valid: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), valid, 1, 0.5)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(valid)}"


def _correction(value: object, wanted: Any) -> str:
    """Return what is wrong with a value, and how to mend it. Text is never repeated, as it may hold a password."""
    with suppress(msgspec.ValidationError):
        return f"this is of the wrong type; write {json.dumps(msgspec.convert(value, wanted, strict=False))}"
    kind = inspect.type_info(wanted)
    match kind.types[0] if isinstance(kind, inspect.UnionType) else kind:
        case inspect.LiteralType(values=[str(), *_] as words):
            return f"there is no such choice; {_nearest(str(value), list(map(str, words)))}"
        case inspect.LiteralType(values=numbers):
            return f"there is no such choice; use one of {', '.join(map(str, numbers))}"
        case inspect.IntType() | inspect.FloatType() as bounds:
            low, high = bounds.ge or 0, bounds.le or 0
            whole = isinstance(bounds, inspect.IntType)
            remedy = "write one without quotes"
            if type(value) in (int, float) and isinstance(value, int | float) and value == value:
                remedy = f"the nearest is {round(min(max(value, low), high), None if whole else 6)}"
            return f"this must be a {'whole number' if whole else 'number'} from {low} to {high}; {remedy}"
        case inspect.BoolType():
            return "this must be a switch; write true or false"
        case inspect.DictType():
            return "this must be a table; give it a heading in single square brackets"
    return "this must be text; write it in quotes"
