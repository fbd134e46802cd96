"""Work is shared among processes of one thread each, so that results do not depend on how many there are."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

MOST = 4  # Each process holds its own copy of the libraries and of a fold's examples.
T = TypeVar("T")


def run(
    function: Callable[..., T], jobs: Iterable[tuple[Any, ...]], count: int, threads: int, title: str
) -> Iterator[T]:
    """Yield the jobs' results in order. A single job runs in this process, on every thread."""
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(min(threads, MOST) if count > 1 else 1, return_as="generator", pre_dispatch="n_jobs")
        results = pool(joblib.delayed(function)(*job) for job in jobs)
    yield from tqdm(results, title, count, leave=False, disable=None if count > 1 else True)
