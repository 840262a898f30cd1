"""The parametric bootstrap: draw, record, refit, measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gofkit.core.batches import in_batches
from gofkit.core.observations import Observations
from gofkit.core.protocols import Dependence, Recording, Statistic
from gofkit.core.residuals import Residuals
from gofkit.core.verdict import Verdict
from gofkit.options import option

# A refit may fail by chance, but the survivors of more than this share would be no fair null.
MOST_FAILURES = 0.5


class RefitsFailed(ValueError):
    """Too few simulations are left to rank the data among."""


@dataclass(frozen=True)
class Null:
    """What came of the simulations whose refit succeeded."""

    verdict: Verdict  # the data's statistics among theirs
    params: dict[str, np.ndarray]  # the refits' estimates
    kept: np.ndarray  # what `keep` took from each simulation's residuals, for a band
    failed: int
    pvalue_independent: float | None = None  # if they were dependent, what independent ones gave


def bootstrap(
    model: Any,
    fit: Any,
    y: Observations,
    statistics: Sequence[Statistic],
    *,
    dependence: Dependence,
    recording: Recording,
    simulations: int,
    seed: int,
    residuals: Callable[[Any, Observations], Any] = Residuals,
    keep: Callable[[Any], np.ndarray] | None = None,
    cost: int | None = None,
) -> Null:
    """Measure the data `y`, and `simulations` samples from their `fit` that go through the same steps.

    `residuals(refit, y)` is what the statistics see. `cost` is the work in one simulation, counted in
    values; it sets the size of a batch.
    """

    def measure(y: Observations) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        refit = model.fit(y)
        seen = residuals(refit, y)
        scores = score(statistics, seen, len(y))
        usable = refit.ok & ~np.isnan(scores).any(axis=1)
        params = {name: np.reshape(value, len(y))[usable] for name, value in refit.params.items()}
        return scores[usable], params, (keep(seen) if keep else scores[:, :0])[usable]

    def simulate(rng: np.random.Generator, size: int) -> tuple:
        return measure(recording.record(dependence.draw(fit, rng, size), rng))

    with np.errstate(all="ignore"):
        observed = measure(y)[0]
    if not len(observed):
        raise ValueError("the fit, or one of the statistics, could not be computed on these data")
    scores, params, kept = zip(*in_batches(simulate, simulations, seed, cost or y.values.size), strict=True)
    simulated = np.concatenate(scores)
    failed = simulations - len(simulated)
    if failed > MOST_FAILURES * simulations:
        raise RefitsFailed(
            f"the refit failed on {failed} of {simulations} simulated samples, "
            f"so no p-value can be trusted: fix a parameter with {option('known')}, or choose another model"
        )
    estimates = {name: np.concatenate([batch[name] for batch in params]) for name in params[0]}
    return Null(Verdict(statistics, observed[0], simulated), estimates, np.concatenate(kept), failed)


def score(statistics: Sequence[Statistic], residuals: Any, samples: int = 1) -> np.ndarray:
    """A row for each sample, a column for each statistic."""
    scores = np.empty((samples, len(statistics)))
    for j, statistic in enumerate(statistics):
        values = np.asarray(statistic.compute(residuals), dtype=float)
        if values.size != samples:
            raise ValueError(
                f"the statistic {statistic.name!r} must give one number for each sample, "
                f"but gave {values.size} for {samples}"
            )
        scores[:, j] = values.ravel()
    return scores
