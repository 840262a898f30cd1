"""Applying functions to repeated samples, in parallel blocks that a later call can resume from."""

import inspect
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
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
OWN_COLUMNS = {"test", "alternative", "n", "replication", "error"}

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
    sizes = sizes if isinstance(sizes, Iterable) else [sizes]
    sizes = list(dict.fromkeys(whole_number("each size", n, 1, MAX_VALUES) for n in sizes))
    if not sizes:
        raise ValueError("no sizes were given")
    replications = whole_number("replications", replications, 1, MAX_REPLICATIONS)
    for label, sampler in samplers.items():
        if len({joblib.hash(sampler(np.random.default_rng(0), min(sizes))) for _ in range(2)}) > 1:
            raise ValueError(f"the sampler {label!r} must draw only from the rng that it is given")

    folder = None if checkpoint is None else Path(checkpoint).expanduser()
    seed = kept_seed(folder) if folder and rng is None else resolve_seed(rng)
    # Before any of it runs, which can change what a function holds.
    code = {id(f): folder and fingerprint(f, label) for label, f in [*functions.items(), *samplers.items()]}
    blocks = []
    for test, function in functions.items():
        null = SharedNull(function, seed) if isinstance(function, Bootstrapped) else None
        for (name, sampler), n in product(samplers.items(), sizes):
            samples = _Samples(sampler, name, n, seed)
            shared = null.for_alternative(samples.draw, replications) if null else None
            step = PER_NULL if shared else BLOCK
            for start in range(0, replications, step):
                numbers = range(replications)[start : start + step]
                key = code[id(function)], code[id(sampler)], name, n, seed, step, numbers
                file = folder and folder / f"{fingerprint(repr(key))}.json"
                blocks.append(_Block(test, function, samples, numbers, shared, file))

    table = pd.DataFrame(_run_all(blocks, jobs, progress))
    table["error"] = table.pop("error")  # as the last column
    table.attrs["seed"] = seed
    for test, errors in table.groupby("test", sort=False)["error"]:
        if failed := errors.dropna().tolist():
            message = f"{test} failed in {len(failed)} of {len(errors)} replications: {failed[0]}"
            warnings.warn(message, stacklevel=2)
    return table


@dataclass
class _Samples:
    """The samples of one alternative, at one size."""

    sampler: Callable
    alternative: str
    n: int
    seed: int

    def rng(self, purpose: str, replication: int) -> np.random.Generator:
        return stream(self.seed, f"{purpose} of {self.alternative}, n = {self.n}", replication)

    def draw(self, replication: int) -> Any:
        return self.sampler(self.rng("sample", replication), self.n)


@dataclass(eq=False)
class _Block:
    """Some replications of one test."""

    test: str
    function: Callable
    samples: _Samples
    numbers: range
    shared: Callable[[range], np.ndarray] | None  # gives the p-values from a shared null
    file: Path | None

    def run(self) -> Records:
        if not self.shared:
            return list(map(self._record, self.numbers))
        pvalues = zip(self.numbers, self.shared(self.numbers), strict=True)
        return [self._record(i) if np.isnan(p) else {"pvalue": p, "error": None} for i, p in pvalues]

    def _record(self, replication: int) -> dict[str, Any]:
        sample = self.samples.draw(replication)
        try:
            result = call(self.function, sample, self.samples.rng("test", replication))
            returned = result if isinstance(result, Mapping) else {"value": result}
            values = {str(name): float(value) for name, value in returned.items()}
        except MemoryError:
            raise
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}
        if taken := OWN_COLUMNS & set(values):
            raise ValueError(f"{self.test} returns the key {min(taken)!r}, a column of the table: rename it")
        return values | {"error": None}


def _run_all(blocks: list[_Block], jobs: int, progress: bool | None) -> Records:
    done = {
        block: json.loads(block.file.read_text()) for block in blocks if block.file and block.file.exists()
    }
    # A block with a shared null takes less time than a worker takes to start.
    here = [block for block in blocks if block not in done and block.shared]
    sent = [block for block in blocks if block not in done and not block.shared]
    results = chain(map(_Block.run, here), _on_workers(sent, jobs) if sent else [])
    for block, records in zip(with_progress(here + sent, label="Study", show=progress), results, strict=True):
        done[block] = records
        if block.file:
            write(block.file, json.dumps(records))
    return [
        {"test": b.test, "alternative": b.samples.alternative, "n": b.samples.n, "replication": i} | record
        for b in blocks
        for i, record in zip(b.numbers, done[b], strict=True)
    ]


def _on_workers(blocks: list[_Block], jobs: int) -> Iterator[Records]:
    """joblib keeps its workers from call to call, so those that hold an edited module are replaced."""
    if _held_by_workers != _dates(_held_by_workers):
        get_reusable_executor(reuse=True).shutdown()
        _held_by_workers.clear()
    tasks = (joblib.delayed(_work)(block, os.getpid()) for block in blocks)
    for records, held in joblib.Parallel(jobs, return_as="generator")(tasks):
        _held_by_workers.update(_dates(held) | _held_by_workers)
        yield records


def _work(block: _Block, caller: int) -> tuple[Records, list[Path]]:
    """A block's records and, from a worker, the files of the user's modules that it has imported."""
    if os.getpid() == caller:
        return block.run(), []
    os.environ["OMP_NUM_THREADS"] = "1"  # The workers already fill the cores.
    return block.run(), list(filter(None, map(users_file, list(sys.modules))))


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
        raise ValueError(f"an alternative is a name, a SciPy distribution or a sampler, not {given!r}")
    return given


def call(function: Callable, sample: Any, rng: np.random.Generator) -> Any:
    takes_rng = "rng" in inspect.signature(function).parameters
    return function(sample, rng=rng) if takes_rng else function(sample)
