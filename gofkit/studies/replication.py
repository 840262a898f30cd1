"""Applying functions to repeated samples, in parallel blocks that a later call can resume from."""

import inspect
import itertools
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from gofkit.alternatives import ALTERNATIVES
from gofkit.files import write
from gofkit.montecarlo import Seed, resolve_seed, stream
from gofkit.names import unknown
from gofkit.samples import MAX_VALUES, whole_number
from gofkit.studies.fingerprints import fingerprint

MAX_REPLICATIONS = 1_000_000
BLOCK = 25  # replications sent to a worker, and saved, at a time

Rows = list[dict[str, Any]]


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

    Args:
        tests: A function, a list of them, or a dict from label to function. Each gets the sample, and `rng`
            if it takes one. It returns a dict of numbers, or one number.
        alternatives: One, a list, or a dict by label, of: a name in `gofkit.alternatives.ALTERNATIVES`, a
            sampler `(rng, n)` or a frozen SciPy distribution.
        rng: A sample depends only on this seed, its alternative's label, n and the replication's number.
        jobs: Worker processes, -1 for all cores. `joblib.parallel_config` chooses the backend.
        checkpoint: A folder that keeps finished work, so that the same call resumes.
        progress: Whether to show a bar. By default it is shown in a terminal.

    Returns:
        A row for each `test`, `alternative`, `n` and `replication`, with a column for each number (`value`
        for a bare one), and `error` where the function raised. The seed is in `.attrs["seed"]`.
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

    folder = None if checkpoint is None else Path(checkpoint).expanduser()
    seed = _study_seed(rng, folder)
    keys = {id(f): _key(name, f) for name, f in [*functions.items(), *samplers.items()]} if folder else {}
    blocks = []
    for (test, function), (name, sampler), n in itertools.product(functions.items(), samplers.items(), sizes):
        cell = folder and folder / fingerprint([keys[id(function)], keys[id(sampler)], name, n, seed])
        for start in range(0, replications, BLOCK):
            stop = min(start + BLOCK, replications)
            file = cell and cell / f"{start}-{stop}.json"
            blocks.append(_Block(test, function, name, sampler, n, range(start, stop), seed, file))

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
class _Block:
    test: str
    function: Callable
    alternative: str
    sampler: Callable
    n: int
    replications: range
    seed: int
    file: Path | None

    def run(self, position: int, caller: int) -> tuple[int, Rows]:
        if os.getpid() != caller:
            os.environ["OMP_NUM_THREADS"] = "1"  # the workers already fill the cores
        rows: Rows = []
        for replication in self.replications:
            cell = f"{self.alternative}, n = {self.n}"
            sample = self.sampler(stream(self.seed, f"sample of {cell}", replication), self.n)
            try:
                result = call(self.function, sample, stream(self.seed, f"test of {cell}", replication))
                numbers = result if isinstance(result, Mapping) else {"value": result}
                rows.append({name: float(value) for name, value in numbers.items()} | {"error": None})
            except MemoryError:
                raise
            except Exception as error:
                rows.append({"error": f"{type(error).__name__}: {error}"})
        return position, rows


def _run_all(blocks: list[_Block], jobs: int, progress: bool | None) -> Rows:
    done = {i: json.loads(b.file.read_text()) for i, b in enumerate(blocks) if b.file and b.file.exists()}
    waiting = [delayed(block.run)(i, os.getpid()) for i, block in enumerate(blocks) if i not in done]
    results = Parallel(jobs, return_as="generator_unordered")(waiting) if waiting else []
    hidden = None if progress is None else not progress
    for i, rows in tqdm(results, total=len(blocks), initial=len(done), disable=hidden, unit="block"):
        done[i] = rows
        if file := blocks[i].file:
            write(file, json.dumps(rows))
    labelled = []
    for i, block in enumerate(blocks):
        for replication, row in zip(block.replications, done[i], strict=True):
            place = {"test": block.test, "alternative": block.alternative, "n": block.n}
            labelled.append(place | {"replication": replication} | row)
    return labelled


def _study_seed(rng: Seed, folder: Path | None) -> int:
    """An unseeded study keeps its seed with its checkpoint: with a new one it could never resume."""
    seed = resolve_seed(rng)
    if rng is not None or folder is None:
        return seed
    if not (folder / "seed.json").exists():
        write(folder / "seed.json", json.dumps(seed))
    return json.loads((folder / "seed.json").read_text())


def _key(label: str, function: Callable) -> str:
    try:
        return fingerprint(function)
    except TypeError as error:
        raise ValueError(f"{label!r} cannot be checkpointed, as a change could go unseen: {error}") from error


def by_label(given: Any, what: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        labelled = {str(label): item for label, item in given.items()}
    else:
        labelled = {}
        for item in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
            named = getattr(item, "func", getattr(item, "dist", item))
            name = str(getattr(named, "__name__", getattr(named, "name", named)))
            labelled[f"{name} {len(labelled) + 1}" if name in labelled else name] = item
    if not labelled:
        raise ValueError(f"no {what} were given")
    return labelled


def _sampler(given: Any) -> Callable:
    if isinstance(given, str):
        if given not in ALTERNATIVES:
            raise unknown("alternative", given, ALTERNATIVES)
        return ALTERNATIVES[given]
    if hasattr(given, "rvs"):
        return lambda rng, n: given.rvs(size=n, random_state=rng)
    return given


def call(function: Callable, sample: Any, rng: np.random.Generator) -> Any:
    takes_rng = "rng" in inspect.signature(function).parameters
    return function(sample, rng=rng) if takes_rng else function(sample)
