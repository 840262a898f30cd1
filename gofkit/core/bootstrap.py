"""The parametric bootstrap: draw, record, refit, measure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from gofkit.core.batches import in_batches
from gofkit.core.calibration import Verdict
from gofkit.core.findings import Finding
from gofkit.core.observations import Observations
from gofkit.core.protocols import Dependence, Estimates, Model, Recording, Statistic
from gofkit.core.readings import Allowance
from gofkit.options import option

MOST_FAILURES = 0.5  # If more than this share of the refits fail, the others no longer represent the model.

F = TypeVar("F", bound=Estimates)
R = TypeVar("R")


class RefitsFailed(ValueError):
    """Too few simulations are left to rank the data among."""


@dataclass(frozen=True)
class Problem(Generic[F, R]):
    """A null hypothesis, the data, and the statistics that compare them. Each kind of data builds one."""

    data: Observations
    model: Model[F]
    fit: F  # to the data; the simulations are drawn from it
    dependence: Dependence[F]
    recording: Recording
    residuals: Callable[[F, Observations], R]  # what the statistics see
    statistics: Sequence[Statistic]
    allowances: Sequence[Allowance["Problem"]] = ()
    explain: Callable[[Verdict], list[Finding]] | None = None
    keep: Callable[[R], np.ndarray] | None = None  # what to store of each simulation, for a band
    cost: int | None = None  # the work in one simulation, counted in values; it sets the size of a batch

    def simulate(self, rng: np.random.Generator, size: int) -> Observations:
        return self.recording.record(self.dependence.draw(self.fit, rng, size), rng)

    def measure(self, y: Observations) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        """Refit a batch. For the samples whose refit succeeds: the statistics, estimates and what is kept."""
        refit = self.model.fit(y)
        residuals = self.residuals(refit, y)
        scores = score(self.statistics, residuals, len(y))
        usable = refit.ok & ~np.isnan(scores).any(axis=1)
        params = {name: np.reshape(value, len(y))[usable] for name, value in refit.params.items()}
        return scores[usable], params, (self.keep(residuals) if self.keep else scores[:, :0])[usable]

    def observed(self) -> np.ndarray:
        """The data's value of each statistic."""
        with np.errstate(all="ignore"):
            scores = self.measure(self.data)[0]
        if not len(scores):
            raise ValueError("the fit, or one of the statistics, could not be computed on these data")
        return scores[0]


@dataclass(frozen=True)
class Null:
    """The simulations whose refit succeeded."""

    verdict: Verdict
    params: dict[str, np.ndarray]  # the refits' estimates
    kept: np.ndarray
    failed: int


def bootstrap(problem: Problem, simulations: int, seed: int) -> Null:
    """Measure the data, and `simulations` samples from their fit that go through the same steps."""
    observed, cost = problem.observed(), problem.cost or problem.data.values.size
    batches = in_batches(
        lambda rng, size: problem.measure(problem.simulate(rng, size)), simulations, seed, cost
    )
    scores, params, kept = zip(*batches, strict=True)
    simulated = np.concatenate(scores)
    failed = simulations - len(simulated)
    if failed > MOST_FAILURES * simulations:
        raise RefitsFailed(
            f"the refit failed on {failed} of {simulations} simulated samples, "
            f"so no p-value can be trusted: fix a parameter with {option('known')}, or choose another model"
        )
    estimates = {name: np.concatenate([batch[name] for batch in params]) for name in params[0]}
    return Null(Verdict(problem.statistics, observed, simulated), estimates, np.concatenate(kept), failed)


def score(statistics: Sequence[Statistic], residuals: object, samples: int = 1) -> np.ndarray:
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
