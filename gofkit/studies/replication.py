"""Applying functions to repeated samples, in parallel blocks that a later call can resume from."""

import inspect
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor

from gofkit.alternatives import ALTERNATIVES
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.files import write
from gofkit.names import by_label, unknown
from gofkit.progress import progress as with_progress
from gofkit.samples import MAX_VALUES, whole_number
from gofkit.studies.checkpoints import fingerprint, kept_seed, users_file
from gofkit.studies.shared import PER_NULL, Bootstrapped, SharedNull

MAX_REPLICATIONS = 1_000_000  # The table has a row for each.
BLOCK = 25  # Replications that are sent to a worker, and saved, at a time: a fraction of a second's work.
OWN_COLUMNS = ("test", "alternative", "n", "replication", "error")

Records = list[dict[str, Any]]

_held_by_workers: dict[Path, float] = {}  # The user's modules that workers have imported, and their dates.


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
        if len({joblib.hash(sampler(np.random.default_rng(0), min(sizes))) for _ in range(2)}) > 1:
            raise ValueError(f"the sampler {label!r} must draw only from the rng that it is given")

    folder, seed = None if checkpoint is None else Path(checkpoint).expanduser(), resolve_seed(rng)
    seed = kept_seed(folder, seed) if folder and rng is None else seed
    test_code = {label: folder and fingerprint(f, label) for label, f in functions.items()}
    sampler_code = {label: folder and fingerprint(f, label) for label, f in samplers.items()}
    nulls = {test: SharedNull(f, seed) for test, f in functions.items() if isinstance(f, Bootstrapped)}
    blocks = []
    for (test, function), (name, sampler), n in product(functions.items(), samplers.items(), sizes):
        cell = _Cell(test, function, name, sampler, n, seed)
        shared = nulls[test].for_alternative(cell.sample, replications) if test in nulls else None
        settings = [test_code[test], sampler_code[name], name, n, seed, shared is None]
        saved = folder and folder / fingerprint(repr(settings))
        cell, step = replace(cell, shared=shared, folder=saved), PER_NULL if shared else BLOCK
        blocks += [(cell, range(i, min(i + step, replications))) for i in range(0, replications, step)]

    table = pd.DataFrame(_run_all(blocks, jobs, progress))
    table["error"] = table.pop("error")
    table.attrs["seed"] = seed
    for test, errors in table.groupby("test", sort=False)["error"]:
        if errors.count():
            first_error = errors.dropna().iloc[0]
            message = f"{test} failed in {errors.count()} of {len(errors)} replications: {first_error}"
            warnings.warn(message, stacklevel=2)
    return table


@dataclass(frozen=True)
class _Cell:
    """One test, on one alternative, at one size."""

    test: str
    function: Callable
    alternative: str
    sampler: Callable
    n: int
    seed: int
    shared: Callable[[range], np.ndarray] | None = None  # gives a block's p-values from a shared null
    folder: Path | None = None

    def sample(self, replication: int) -> Any:
        return self.sampler(self._stream("sample", replication), self.n)

    def file(self, numbers: range) -> Path | None:
        return self.folder and self.folder / f"{numbers.start}-{numbers.stop}.json"

    def run(self, numbers: range) -> Records:
        pvalues = self.shared(numbers) if self.shared else np.full(len(numbers), np.nan)
        return [
            self._record(replication) if np.isnan(p) else {"pvalue": p, "error": None}
            for replication, p in zip(numbers, pvalues, strict=True)
        ]

    def _stream(self, purpose: str, replication: int) -> np.random.Generator:
        return stream(self.seed, f"{purpose} of {self.alternative}, n = {self.n}", replication)

    def _record(self, replication: int) -> dict[str, Any]:
        sample = self.sample(replication)
        try:
            result = call(self.function, sample, self._stream("test", replication))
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


def _run_all(blocks: list[tuple[_Cell, range]], jobs: int, progress: bool | None) -> Records:
    files = [cell.file(numbers) for cell, numbers in blocks]
    done = {i: json.loads(file.read_text()) for i, file in enumerate(files) if file and file.exists()}
    waiting = [(i, cell, numbers, os.getpid()) for i, (cell, numbers) in enumerate(blocks) if i not in done]
    # A block with a shared null takes less time than a worker takes to start.
    here = (_run(*task) for task in waiting if task[1].shared)
    sent = [joblib.delayed(_run)(*task) for task in waiting if not task[1].shared]
    # joblib keeps its workers from call to call, and they would go on running a module's old code.
    if _held_by_workers != _dates(_held_by_workers):
        get_reusable_executor(reuse=True).shutdown()
        _held_by_workers.clear()
    results = chain(joblib.Parallel(jobs, return_as="generator_unordered")(sent) if sent else [], here)
    for i, records, held in with_progress(results, label="Study", total=len(waiting), show=progress):
        done[i] = records
        _held_by_workers.update(_dates(held - _held_by_workers.keys()))
        if file := files[i]:
            write(file, json.dumps(done[i]))
    return [
        {"test": cell.test, "alternative": cell.alternative, "n": cell.n, "replication": number} | record
        for i, (cell, numbers) in enumerate(blocks)
        for number, record in zip(numbers, done[i], strict=True)
    ]


def _run(position: int, cell: _Cell, numbers: range, caller: int) -> tuple[int, Records, set[Path]]:
    if os.getpid() == caller:
        return position, cell.run(numbers), set()
    os.environ["OMP_NUM_THREADS"] = "1"  # The workers already fill the cores.
    return position, cell.run(numbers), set(filter(None, map(users_file, list(sys.modules))))


def _dates(files: Iterable[Path]) -> dict[Path, float]:
    return {file: file.exists() and file.stat().st_mtime for file in files}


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
