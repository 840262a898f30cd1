"""Applying functions to repeated samples, in parallel blocks that a later call can resume from."""

import inspect
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor

from gofkit.alternatives import ALTERNATIVES
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.names import by_label, unknown
from gofkit.progress import progress as with_progress
from gofkit.samples import MAX_VALUES, whole_number
from gofkit.studies import sources
from gofkit.studies.checkpoints import Checkpoint

MAX_REPLICATIONS = 1_000_000
BLOCK = 25  # replications sent to a worker, and saved, at a time
OWN_COLUMNS = ("test", "alternative", "n", "replication", "error")

Records = list[dict[str, Any]]

_held_by_workers: sources.Stamps = {}  # joblib keeps its workers, and their imports, from call to call


def replicate(
    tests: Any,
    alternatives: Any,
    sizes: int | Iterable[int],
    *,
    replications: int = 1000,
    rng: Seed = None,
    jobs: int = -1,
    checkpoint: str | Path | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Apply functions to repeated samples, and keep every number that they return.

    Parameters
    ----------
    tests : callable, list or dict
        A function, a list of them, or a dict from label to function. Each gets the sample, and `rng` if it
        takes one. It returns one number, or a dict of numbers whose keys are not columns of the table.
    alternatives, sizes, replications, rng, jobs, checkpoint, progress
        As in `power`.

    Returns
    -------
    DataFrame
        A row for each `test`, `alternative`, `n` and `replication`, with a column for each number (`value`
        for a bare one), and `error` where the function raised. The seed is in `.attrs["seed"]`.

    Notes
    -----
    This is the loop under `power`. A replication that raises is kept, and a warning quotes the first error.
    """
    functions = by_label(tests, "tests")
    samplers = {label: _sampler(given) for label, given in by_label(alternatives, "alternatives").items()}
    given = sizes if isinstance(sizes, Iterable) else [sizes]
    sizes = list(dict.fromkeys(whole_number("each size", n, 1, MAX_VALUES) for n in given))
    if not sizes:
        raise ValueError("no sizes were given")
    replications = whole_number("replications", replications, 1, MAX_REPLICATIONS)
    for label, sampler in samplers.items():
        first, second = (np.asarray(sampler(np.random.default_rng(0), min(sizes))) for _ in range(2))
        if not pd.Series(first.ravel()).equals(pd.Series(second.ravel())):
            raise ValueError(f"the sampler {label!r} must draw only from the rng that it is given")

    saved = None if checkpoint is None else Checkpoint(checkpoint)
    seed = resolve_seed(rng)
    if saved and rng is None:
        seed = saved.kept_seed(seed)
    blocks = []
    for (test, function), (name, sampler), n in itertools.product(functions.items(), samplers.items(), sizes):
        cell = saved.cell([(test, function), (name, sampler)], name, n, seed) if saved else None
        for start in range(0, replications, BLOCK):
            stop = min(start + BLOCK, replications)
            file = cell and cell / f"{start}-{stop}.json"
            blocks.append(_Block(test, function, name, sampler, n, range(start, stop), seed, file))

    table = pd.DataFrame(_run_all(blocks, saved, jobs, progress))
    table["error"] = table.pop("error")
    table.attrs["seed"] = seed
    for test, errors in table.groupby("test", sort=False)["error"]:
        if errors.count():
            first_error = errors.dropna().iloc[0]
            message = f"{test} failed in {errors.count()} of {len(errors)} replications: {first_error}"
            warnings.warn(message, stacklevel=2)
    return table


@dataclass(frozen=True)
class _Block:
    test: str
    function: Callable
    alternative: str
    sampler: Callable
    n: int
    replications: range
    seed: int
    file: Path | None

    def run(self, position: int, caller: int) -> tuple[int, Records, sources.Stamps]:
        in_worker = os.getpid() != caller
        if in_worker:
            os.environ["OMP_NUM_THREADS"] = "1"  # the workers already fill the cores
        records = [self._record(replication) for replication in self.replications]
        libraries = sources.loaded_libraries() if self.file else {}
        return position, records, libraries | (sources.loaded_sources() if self.file or in_worker else {})

    def _record(self, replication: int) -> dict[str, Any]:
        cell = f"{self.alternative}, n = {self.n}"
        sample = self.sampler(stream(self.seed, f"sample of {cell}", replication), self.n)
        try:
            result = call(self.function, sample, stream(self.seed, f"test of {cell}", replication))
            returned = result if isinstance(result, Mapping) else {"value": result}
            numbers = {str(name): float(value) for name, value in returned.items()}
        except MemoryError:
            raise
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}
        for name in OWN_COLUMNS:
            if name in numbers:
                raise ValueError(
                    f"{self.test} returns the key {name!r}, which would overwrite the table's own column: "
                    f"use a name other than {', '.join(OWN_COLUMNS)}"
                )
        return numbers | {"error": None}


def _run_all(blocks: list[_Block], saved: Checkpoint | None, jobs: int, progress: bool | None) -> Records:
    done = [saved.load(block.file) if saved and block.file else None for block in blocks]
    waiting = [delayed(block.run)(i, os.getpid()) for i, block in enumerate(blocks) if done[i] is None]
    _retire_outdated_workers()
    results = Parallel(jobs, return_as="generator_unordered")(waiting) if waiting else []
    for i, records, stamps in with_progress(results, label="Study", total=len(waiting), show=progress):
        done[i] = records
        _held_by_workers.update(stamps)
        if saved and (file := blocks[i].file):
            saved.save(file, records, stamps)
    return [
        {"test": block.test, "alternative": block.alternative, "n": block.n, "replication": number} | record
        for block, records in zip(blocks, done, strict=True)
        for number, record in zip(block.replications, records or [], strict=True)
    ]


def _retire_outdated_workers() -> None:
    """A worker that imported a module before it was edited would go on running the old code."""
    if not sources.unchanged(_held_by_workers):
        get_reusable_executor(reuse=True).shutdown()
        _held_by_workers.clear()


def _sampler(given: Any) -> Callable:
    if isinstance(given, str):
        if given not in ALTERNATIVES:
            raise unknown("alternative", given, ALTERNATIVES)
        return ALTERNATIVES[given]
    if hasattr(given, "rvs"):
        return lambda rng, n: given.rvs(size=n, random_state=rng)
    if hasattr(given, "sample") and hasattr(given, "icdf"):  # SciPy's newer distributions
        return lambda rng, n: given.sample(n, rng=rng)
    if not callable(given):
        raise ValueError(
            f"an alternative is a name, a SciPy distribution or a function (rng, n), not {given!r}"
        )
    return given


def call(function: Callable, sample: Any, rng: np.random.Generator) -> Any:
    takes_rng = "rng" in inspect.signature(function).parameters
    return function(sample, rng=rng) if takes_rng else function(sample)
