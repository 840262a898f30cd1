"""Taking a fitted statsmodels model apart, or saying why it can't be simulated."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.regression import families
from gofkit.assessment.regression.design import Design
from gofkit.assessment.regression.model import Regression, RegressionFit
from gofkit.assessment.regression.predictors import OFFSET, Predictor, named_in
from gofkit.core.observations import Observations
from gofkit.samples import MAX_VALUES

MODELS = ("OLS", "WLS", "GLM", "Logit", "Probit", "Poisson", "NegativeBinomial")
FAMILIES = ("Gaussian", "Poisson", "Binomial", "NegativeBinomial", "Gamma")
LEAST_SPARE = 3  # Fewer residual degrees of freedom have no shape.
UNFINISHED = 0.1  # A fit that is this far below the top of the log-likelihood is half a standard error off.
LISTED = 6  # coefficients in a note


@dataclass(frozen=True, eq=False)
class Study:
    """A regression with its data. The model starts at its own fit."""

    model: Regression
    y: np.ndarray
    response: str
    title: str
    coefficients: pd.Series  # NaN if aliased, or if separation sends it to infinity
    predictors: list[Predictor]
    rows: pd.Index  # each row's label
    labelled: bool  # whether those came with the data; otherwise they are the positions
    positions: np.ndarray  # each row's position among those that statsmodels was given
    n_given: int
    notes: tuple[str, ...] = ()

    @property
    def n_missing(self) -> int:
        return self.n_given - len(np.unique(self.positions))


def read_result(result: Any) -> Study:
    _require_plain_fit(result)
    given = result.model
    kind, link = _family_and_link(given)
    weights = np.ones(len(given.endog))
    for name in ("var_weights", "n_trials") if hasattr(given, "var_weights") else ("weights",):
        weights = weights * getattr(given, name, 1.0)
    used = _used_rows(given, weights)
    labels = given.data.row_labels
    missing = list(getattr(given.data, "missing_row_idx", None) or [])
    positions = np.delete(np.arange(len(weights) + len(missing)), missing)
    rows = (pd.Index(positions) if labels is None else labels)[used]
    response = str(given.endog_names if isinstance(given.endog_names, str) else given.endog_names[0])
    family = _family(given, kind, weights[used])
    y = _response(np.asarray(given.endog, dtype=float)[used], family, rows, response)
    columns = np.asarray(given.exog, dtype=float)[used]
    offset = np.zeros(len(weights))
    for name in ("offset", "exposure"):  # statsmodels keeps the logarithm of the exposure
        offset = offset + (0 if getattr(given, name, None) is None else np.asarray(getattr(given, name)))
    design = Design.of(columns, family.weights)
    _require_spare_rows(design, family)
    names = pd.Index(given.exog_names[: columns.shape[1]], name="coefficient")
    start = design.project(columns @ np.asarray(result.params)[: len(names)])[None]
    fit, unfinished = _best_fit(Regression(design, family, link, offset[used], start), y)
    predictors = _predictors(given, positions, used, design) + [
        Predictor(OFFSET, offset[used], None, offset[used])
    ]
    return Study(
        fit.model.starting_at(fit),
        y,
        response,
        _title(given, fit, response),
        pd.Series(design.coefficients(fit.coordinates)[0], names).mask(fit.endless),
        [predictor for predictor in predictors if predictor.varies],
        rows,
        labels is not None,
        positions[used],
        len(positions) + len(missing),
        _notes(fit, names, unfinished),
    )


def _refusal(what: str) -> ValueError:
    return ValueError(
        f"gofkit can't simulate and refit {what}. It takes plain fits of {', '.join(MODELS)}. For any other, "
        "write your own model, with fit, simulate and tails: see 'Your own model' in docs/regression.md"
    )


def _require_plain_fit(result: Any) -> None:
    model = getattr(result, "model", None)
    if model is None:
        raise ValueError(f"this {type(result).__name__} is not a fitted model: pass what its fit() returns")
    if type(model).__name__ not in MODELS:
        raise _refusal(f"statsmodels's {type(model).__name__}")
    if type(result).__name__.startswith(("Regularized", "L1")) or getattr(result, "regularized", False):
        raise _refusal("a regularised fit (fit_regularized)")
    if hasattr(result, "constraints"):
        raise _refusal("a fit under constraints (fit_constrained)")
    if model.endog is None or model.exog is None:
        raise ValueError("this result no longer holds its data (remove_data): fit the model again")
    if np.ndim(model.endog) != 1:
        raise _refusal("a model of several responses: if the response is text, code it as numbers first")
    if getattr(model, "loglike_method", "") == "nb1":
        raise _refusal("NegativeBinomial with loglike_method='nb1'")
    if type(model).__name__ == "GLM":
        kind = type(model.family).__name__
        if kind not in FAMILIES:
            raise _refusal(f"a GLM of the {kind} family")
        if isinstance(model.scaletype, float) if kind in ("Gaussian", "Gamma") else result.scale != 1:
            raise _refusal(f"a {kind} GLM with scale= set, which is a quasi-likelihood or a known dispersion")


def _family_and_link(model: Any) -> tuple[str, Any]:
    from statsmodels.genmod.families import links  # Loaded already, by whoever fitted the model.

    name = type(model).__name__
    if name == "GLM":
        link = model.family.link
        return type(model.family).__name__, None if isinstance(link, links.Identity) else link
    if name in ("OLS", "WLS"):
        return "Gaussian", None
    return ("Binomial", getattr(links, name)()) if name in ("Logit", "Probit") else (name, links.Log())


def _used_rows(model: Any, weights: np.ndarray) -> np.ndarray:
    """Each row as often as it was seen. One with no weight says nothing."""
    often = np.broadcast_to(getattr(model, "freq_weights", 1), len(weights)) * (weights != 0)
    if (often % 1 != 0).any() or (often < 0).any():
        raise _refusal("freq_weights that are not whole numbers, such as a survey's weights")
    if often.sum() * model.exog.shape[1] > MAX_VALUES:
        raise ValueError(
            f"{often.sum():,.0f} rows of {model.exog.shape[1]} columns is past the limit of "
            f"{MAX_VALUES:,} values"
        )
    return np.repeat(np.arange(len(weights)), often.astype(int))


def _family(model: Any, kind: str, weights: np.ndarray) -> families.GlmFamily:
    plain = bool((weights == 1).all())
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise ValueError("the model's weights must be finite and not negative")
    if kind == "NegativeBinomial":
        if not plain:
            raise _refusal("a negative binomial GLM with var_weights")
        fixed = {"nb2": None, "geometric": 1.0}
        alpha = fixed[model.loglike_method] if hasattr(model, "loglike_method") else model.family.alpha
        return families.NegativeBinomial(alpha=alpha)
    if kind == "Binomial":
        if not np.allclose(weights, weights.round(), rtol=1e-9):
            raise _refusal("a binomial model whose trials, or var_weights, are not whole numbers")
        return families.Bernoulli() if plain else families.Binomial(weights.round())
    return getattr(families, "Normal" if kind == "Gaussian" else kind)(1.0 if plain else weights)


def _response(y: np.ndarray, family: families.GlmFamily, rows: pd.Index, name: str) -> np.ndarray:
    """On the scale that it was recorded on: statsmodels holds successes as their share of the trials."""
    y = y * family.size
    wrong, needed = ~np.isfinite(y), "finite numbers (fit with missing='drop')"
    if family.discrete and not wrong.any():
        # A share that was saved with three decimals still tells its count.
        wrong = (np.abs(y - y.round()) > np.minimum(1e-6 + 5.1e-4 * (family.size - 1), 0.25).clip(1e-6)) | (
            y < 0
        )
        needed = "0 or 1, or shares with their trials as var_weights" if family.binary else "whole counts"
    elif isinstance(family, families.Gamma) and not wrong.any():
        wrong, needed = y < 0, "positive values"
    if wrong.any():
        raise ValueError(
            f"a {family.title} model needs {needed}, "
            f"but {name} is {y[wrong][0]:g} in row {rows[wrong.argmax()]}"
        )
    return y.round() if family.discrete else y


def _require_spare_rows(design: Design, family: families.GlmFamily) -> None:
    n, rank = design.basis.shape
    if not rank:
        raise ValueError("the model has no coefficient: give assess the values and their distribution")
    if design.spare < (1 if family.discrete else LEAST_SPARE):
        raise ValueError(
            f"the model is {'nearly ' * (design.spare > 0)}saturated: {rank} coefficients for {n} rows "
            "leave too little to test it by. Drop a term, such as the highest interaction"
        )


def _best_fit(model: Regression, y: np.ndarray) -> tuple[RegressionFit, bool]:
    """The maximum, sought from statsmodels's answer and from the mean, and whether theirs fell short."""
    family, starts = model.family, [model.start]
    with np.errstate(all="ignore"):
        if model.link:
            level = model.link(np.mean(y / family.size)) - model.offset.mean()
            starts.append(model.design.project(np.full((1, len(y)), level)))
        fits = []
        for start in starts:
            mean = model.mean(model.predictor(start))
            dispersion = family.dispersion(y[None], mean, model.design.spare, 0.0).item()
            fits.append(replace(model, start=start, start_dispersion=dispersion).fit(Observations(y[None])))
            if fits[-1].converged.all() and (fits[-1].exact.all() or _gain(model, fits[-1]) < UNFINISHED):
                break
        fit = next((fit for fit in reversed(fits) if fit.converged.all()), None)
        if fit is None:
            raise ValueError(
                "the model's fit does not converge on these data: try another link, or fewer terms"
            )
        if fit.exact.all():
            why = "the predictors separate its outcomes completely" if family.discrete else "no error is left"
            raise ValueError(f"the model fits every row exactly ({why}), so there is nothing to test")
        return fit, not _gain(model, fit) < UNFINISHED


def _gain(model: Regression, fit: RegressionFit) -> float:
    """In log-likelihood, over the model's start."""
    means = fit.mean, model.mean(model.predictor(model.start))
    after, before = (model.family.kernel(fit.response, mean, fit.dispersion) for mean in means)
    return float((after - before).sum())


def _predictors(model: Any, positions: np.ndarray, used: np.ndarray, design: Design) -> list[Predictor]:
    """A formula's variables, if its frame is still as it was fitted; otherwise the design's columns."""
    frame, formula = getattr(model.data, "frame", None), getattr(model, "formula", None)
    if isinstance(frame, pd.DataFrame) and isinstance(formula, str) and len(frame) > positions[-1]:
        response, _, terms = formula.partition("~")
        names = {name: factor for name, factor in named_in(terms).items() if name in frame.columns}
        if names and frame.columns.is_unique and frame.index[positions].equals(model.data.row_labels):
            variables = frame[list(names)].iloc[positions[used]]
            found = [Predictor.of(name, column, design, names[name]) for name, column in variables.items()]
            # In `I(after - before) ~ before` that is a predictor, but in `y ~ lag(y)` y is not.
            given = [
                each for each in found if each.name not in named_in(response) or each.straight is not None
            ]
            return [each for each in given if np.isfinite(each.values).all()]
    columns = zip(model.exog_names, np.asarray(model.exog, dtype=float).T, design.kept, strict=False)
    return [
        Predictor.of(str(name), pd.Series(column[used]), design) for name, column, kept in columns if kept
    ]


def _title(given: Any, fit: RegressionFit, response: str) -> str:
    model, formula = fit.model, getattr(given, "formula", None)
    details = (
        [] if model.linear else [f"{type(model.link).__name__.lower() if model.link else 'identity'} link"]
    )
    if isinstance(model.family, families.NegativeBinomial):
        details.append(
            f"alpha {'fitted' if model.family.alpha is None else 'fixed'} at {fit.dispersion.item():.3g}"
        )
    kind = "weighted " * bool(np.ndim(model.family.weights) and not model.family.discrete)
    kind += "linear" if model.linear else model.family.title
    subject = " ".join(formula.split()) if isinstance(formula, str) else f"of {response}"
    return f"the {kind} model {subject}" + (f" ({', '.join(details)})" if details else "")


def _notes(fit: RegressionFit, names: pd.Index, unfinished: bool) -> tuple[str, ...]:
    design, notes = fit.model.design, []
    if not design.kept.all():
        notes.append(f"Left out as combinations of earlier columns: {_listed(names[~design.kept])}.")
    if (endless := fit.endless).any():
        notes.append(
            f"Separation: some rows are fitted exactly, so {_listed(names[endless])} can't be estimated. "
            "The verdict rests on the other rows."
        )
    if unfinished:
        notes.append(
            "The fit from statsmodels had not converged. The verdict and estimates are at the maximum."
        )
    return tuple(notes)


def _listed(names: pd.Index) -> str:
    return ", ".join(map(str, names[:LISTED])) + ", …" * (len(names) > LISTED)
