"""The store keeps arrays that took long to compute, between runs."""

import io
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import joblib
import numpy as np
from tqdm import tqdm

from mien.arrays import Array
from mien.errors import MienError
from mien.files import PRIVATE_FILE, PRIVATE_FOLDER, cache_folder

CHUNK = 32
HALF_FROM = 4096  # Rows of this many values are pictures or feature maps, for which float16 is plenty.


def compact(rows: Array) -> Array:
    return rows.astype(np.float16 if np.prod(rows.shape[1:]) >= HALF_FROM else np.float32, copy=False)


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def has(self, key: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM arrays WHERE key = ?", [key]).fetchone())

    def get(self, key: str) -> Array:
        (blob,) = self._database.execute("SELECT value FROM arrays WHERE key = ?", [key]).fetchone()
        array: Array = np.load(io.BytesIO(blob))
        return array

    def put(self, arrays: Mapping[str, Array]) -> None:
        with self._database:
            for key, array in arrays.items():
                np.save(blob := io.BytesIO(), array)
                self._database.execute("INSERT OR REPLACE INTO arrays VALUES (?, ?)", [key, blob.getvalue()])

    def apply(self, function: Callable[[Array], Array], identity: object, inputs: Array, title: str) -> Array:
        """Return `function` of each row, computing it only for rows that are not stored under this `identity`."""
        prefix = joblib.hash(identity)
        keys = [prefix + joblib.hash(row) for row in inputs]
        missing = list({key: row for row, key in enumerate(keys) if not self.has(key)}.values())
        for at in tqdm(range(0, len(missing), CHUNK), title, disable=None, delay=1):
            rows = missing[at : at + CHUNK]
            self.put(dict(zip([keys[row] for row in rows], compact(function(inputs[rows])), strict=True)))
        first = self.get(keys[0])
        return np.fromiter(map(self.get, keys), np.dtype((first.dtype, first.shape)), len(keys))


def checkpoint_folder() -> Path:
    """Return the folder of half-trained networks, closed to other users even if it was open before."""
    folder = cache_folder() / "checkpoints"
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    folder.chmod(PRIVATE_FOLDER)
    return folder


@contextmanager
def opened() -> Iterator[Store]:
    """Open the cache, which holds people's faces, and close all of it to other users."""
    path = checkpoint_folder().with_name("features.sqlite")
    path.touch(PRIVATE_FILE)
    path.chmod(PRIVATE_FILE)
    with suppress(FileNotFoundError):  # Only a crash leaves a journal. A new one takes the database's permissions.
        path.with_name(f"{path.name}-journal").chmod(PRIVATE_FILE)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS arrays (key TEXT PRIMARY KEY, value BLOB)")
            yield Store(database)
    except sqlite3.Error as error:
        raise MienError(f"cannot use the feature cache {path} ({error}); delete it, or free some space") from error
