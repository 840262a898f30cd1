"""Size and power over a grid of tests, alternatives and sample sizes."""

import inspect
import itertools
import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from gofkit.alternatives import ALTERNATIVES
from gofkit.assessment import assess
from gofkit.bayes import relative_belief_test
from gofkit.ceda import ceda_test
from gofkit.fingerprints import fingerprint
from gofkit.montecarlo import MAX_SIMULATIONS, Seed, resolve_seed, stream
from gofkit.samples import MAX_VALUES, whole_number
from gofkit.statistics.catalogue import MULTIVARIATE, UNIVARIATE

MAX_REPLICATIONS = 1_000_000
BLOCK = 25  # replications sent to a worker, and saved, at a time
GRID = ["test", "alternative", "n"]

Rows = list[dict[str, Any]]


def power(
    tests: Any,
    alternatives: Any,
    sizes: int | Iterable[int],
    *,
    replications: int = 1000,
    level: float = 0.05,
    dist: Any = "norm",
    simulations: int = 999,
    rng: Seed = None,
    jobs: int = -1,
    checkpoint: str | Path | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """How often each test rejects samples from each alternative. Every test sees the same samples.

    Args:
        tests: A test, a list of them, or a dict from label to test. A test is "assess" (the default
            battery), any test name of `assess`, "ceda", "tree_pvalue", "relative_belief" (which rejects when
            its ratio is below 1), or a function. A function gets the sample, and `rng` if it takes one. It
            returns a p-value, a result with `.pvalue`, or True to reject.
        level: A p-value of at most this rejects.
        dist, simulations: The model that the named tests fit, and the simulations behind each p-value.
        alternatives, sizes, replications, rng, jobs, checkpoint, progress: As in `replicate`.

    Returns:
        A row for each test, alternative and n: `power`, its 95% Wilson interval `low` to `high`,
        `rejections`, `replications` (those that gave an answer) and `failed` (those that did not).

    >>> table = power("shapiro_wilk", {"cubed": lambda rng, n: rng.normal(size=n) ** 3}, 100,
    ...               replications=20, rng=0, jobs=1)
    >>> table[["test", "alternative", "n", "power"]]
               test alternative    n  power
    0  shapiro_wilk       cubed  100    1.0
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level!r}")
    verdicts = {
        label: partial(_verdict, _named_test(test, dist, simulations) if isinstance(test, str) else test)
        for label, test in _labelled(tests, "tests").items()
    }
    rows = replicate(
        verdicts,
        alternatives,
        sizes,
        replications=replications,
        rng=rng,
        jobs=jobs,
        checkpoint=checkpoint,
        progress=progress,
    )
    answers = rows.reindex(columns=["pvalue", "rejected"])
    answered = rows["error"].isna()
    counts = rows[GRID].assign(
        rejections=(answers["pvalue"] <= level) | (answers["rejected"] == 1),
        replications=answered,
        failed=~answered,
    )
    table = counts.groupby(GRID, sort=False, as_index=False).sum()
    trials = table["replications"].where(table["replications"] > 0)
    share = table["rejections"] / trials
    spread = NormalDist().inv_cdf(0.975) ** 2 / trials
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    table.insert(3, "power", share)
    table.insert(4, "low", ((share + spread / 2 - half) / (1 + spread)).clip(0, share))
    table.insert(5, "high", ((share + spread / 2 + half) / (1 + spread)).clip(share, 1))
    table.attrs = {"seed": rows.attrs["seed"], "level": level}
    return table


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
    functions = _labelled(tests, "tests")
    samplers = {label: _sampler(given) for label, given in _labelled(alternatives, "alternatives").items()}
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
                result = _call(self.function, sample, stream(self.seed, f"test of {cell}", replication))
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
            _save(file, rows)
    labelled = []
    for i, block in enumerate(blocks):
        for replication, row in zip(block.replications, done[i], strict=True):
            place = {"test": block.test, "alternative": block.alternative, "n": block.n}
            labelled.append(place | {"replication": replication} | row)
    return labelled


def _save(file: Path, content: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(f".{os.getpid()}")
    unfinished.write_text(json.dumps(content))
    unfinished.replace(file)


def _study_seed(rng: Seed, folder: Path | None) -> int:
    """An unseeded study keeps its seed with its checkpoint: with a new one it could never resume."""
    seed = resolve_seed(rng)
    if rng is not None or folder is None:
        return seed
    if not (folder / "seed.json").exists():
        _save(folder / "seed.json", seed)
    return json.loads((folder / "seed.json").read_text())


def _key(label: str, function: Callable) -> str:
    try:
        return fingerprint(function)
    except TypeError as error:
        raise ValueError(f"{label!r} cannot be checkpointed, as a change could go unseen: {error}") from error


def _labelled(given: Any, what: str) -> dict[str, Any]:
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


def _look_up(name: str, table: Mapping[str, Callable], what: str) -> Callable:
    if name not in table:
        nearest = get_close_matches(name, table, 1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(table)}"
        raise ValueError(f"there is no {what} named {name!r}: {hint}")
    return table[name]


def _sampler(given: Any) -> Callable:
    if isinstance(given, str):
        return _look_up(given, ALTERNATIVES, "alternative")
    if hasattr(given, "rvs"):
        return lambda rng, n: given.rvs(size=n, random_state=rng)
    return given


def _named_test(name: str, dist: Any, simulations: int) -> Callable:
    whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
    battery = partial(assess, dist=dist, simulations=simulations)
    tests: dict[str, Callable] = {
        **{single: partial(battery, tests=[single]) for single in UNIVARIATE | MULTIVARIATE},
        "assess": battery,
        "ceda": partial(ceda_test, dist=dist, simulations=simulations),
        "tree_pvalue": lambda x, rng: ceda_test(x, dist=dist, simulations=0, rng=rng).tree_pvalue,
        "relative_belief": relative_belief_test,
    }
    return _look_up(name, tests, "test")


def _call(function: Callable, sample: Any, rng: np.random.Generator) -> Any:
    takes_rng = "rng" in inspect.signature(function).parameters
    return function(sample, rng=rng) if takes_rng else function(sample)


def _verdict(test: Callable, sample: Any, rng: np.random.Generator) -> dict[str, float]:
    result = _call(test, sample, rng)
    if hasattr(result, "ratio") and not hasattr(result, "pvalue"):
        result = result.ratio < 1
    if isinstance(result, bool | np.bool_):
        return {"rejected": bool(result)}
    pvalue = float(getattr(result, "pvalue", result))
    if not 0 <= pvalue <= 1:
        raise ValueError(f"{pvalue} is not a p-value")
    return {"pvalue": pvalue}
