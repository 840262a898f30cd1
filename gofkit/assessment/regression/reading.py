"""Reading a fitted statsmodels model, or saying why it can't be simulated."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.regression import families
from gofkit.assessment.regression.formula import named_in
from gofkit.assessment.regression.model import SEPARATED, Design, Regression, RegressionFit
from gofkit.assessment.regression.terms import OFFSET, Predictor
from gofkit.core.observations import Observations
from gofkit.names import first_few
from gofkit.samples import MAX_VALUES, group_labels, split_groups

#: By model: its family, its link, and the keywords that it uses. statsmodels stores any other and ignores it.
MODELS = {
    "OLS": ("Gaussian", "Identity", ()),
    "WLS": ("Gaussian", "Identity", ("weights",)),
    "GLM": ("", "", ("var_weights", "n_trials", "freq_weights", "offset", "exposure")),
    "Logit": ("Binomial", "Logit", ("offset",)),
    "Probit": ("Binomial", "Probit", ("offset",)),
    "Poisson": ("Poisson", "Log", ("offset", "exposure")),
    "NegativeBinomial": ("NegativeBinomial", "Log", ("offset", "exposure", "loglike_method")),
}
FAMILIES: dict[str, Any] = {
    "Gaussian": families.Normal,
    "Gamma": families.Gamma,
    "Poisson": families.Poisson,
    "Binomial": families.Binomial,
    "NegativeBinomial": families.NegativeBinomial,
}
NO_INFORMATION = 1e-4  # The most that the optimiser leaves along a direction of separation.
LEAST_DF = 3  # Fewer residual degrees of freedom show no shape.
INFLUENTIAL = 1  # The usual threshold for Cook's distance.
UNCONVERGED = 0.5  # In standard errors, from statsmodels's estimates to the maximum.


@dataclass(frozen=True, eq=False)
class RegressionData:
    """A model with its data. A user's own has none of the fields from `fit` on."""

    model: Any
    y: np.ndarray
    rows: pd.Index  # each row's label
    response: str
    title: str
    n: int
    n_missing: int = 0
    fit: Any = None  # at the maximum, which is where `model` starts
    coefficients: pd.Series | None = None  # NaN if aliased or separated
    predictors: list[Predictor] = field(default_factory=list)
    groups: np.ndarray | None = None  # each row's label
    ordered: bool = True  # False for a frequency table
    notes: list[str] = field(default_factory=list)


def read_result(result: Any, groups: Any = None) -> RegressionData:
    from statsmodels.genmod.families import links  # Loaded already, by whoever fitted the model.

    given = _require_plain_fit(result)
    kind, link_name, keywords = MODELS[type(given).__name__]
    family = FAMILIES[kind or type(given.family).__name__]
    link = getattr(links, link_name)() if kind else given.family.link
    response = str(np.ravel(given.endog_names)[0])
    while quoted := re.fullmatch(r"Q\(.(.*).\)(\[.*\])?", response):  # as in Q('my outcome')[yes]
        response = "".join(quoted.groups(""))

    def option(name: str, default: Any) -> Any:
        value = getattr(given, name, None) if name in keywords else None
        return default if value is None else np.asarray(value)

    # The rows that statsmodels kept, with their labels and options.
    x = np.asarray(given.exog, dtype=float)
    missing = getattr(given.data, "missing_row_idx", None) or []
    total = len(x) + len(missing)
    positions = np.delete(np.arange(total), missing)
    rows = pd.Index(positions) if given.data.row_labels is None else given.data.row_labels
    table = pd.DataFrame({"y": np.asarray(given.endog, dtype=float), "row": rows.to_flat_index()})
    table["weight"] = option("weights", 1.0) * option("var_weights", 1) * option("n_trials", 1)
    table["shift"] = option("offset", 0.0) + option("exposure", 0)  # statsmodels keeps the log exposure.
    table["times"] = option("freq_weights", 1) * (table.weight != 0)
    table = _checked(table[table.times != 0], family, response)
    n, n_missing = int(table.times.sum()), total - len(table)
    ordered = (table.times == 1).all()
    binary = family is families.Binomial and (table.weight == 1).all()
    table = _by_predictors(table, x) if binary and not ordered and groups is None else _written_out(table, x)
    used, y, weights = table.index, table.y.to_numpy(), table.weight.to_numpy()

    # The same model, in the form that is refitted in batches.
    design = Design.of(x[used], 1.0 if (weights == 1).all() else weights)
    _require_residuals(design, family)
    if option("loglike_method", "") == "nb1":
        raise _refusal("NegativeBinomial with loglike_method='nb1'")
    model = Regression(
        design,
        family,
        None if isinstance(link, links.Identity) else link,
        table["shift"].to_numpy(),
        design.project(x[used] @ np.asarray(result.params)[: x.shape[1]])[None],
        getattr(getattr(given, "family", None), "alpha", result.scale or 1),
        not family.discrete or option("loglike_method", "") == "nb2",
        binary,
    )
    fit = _maximum(model, y, getattr(result, "converged", True))

    names = pd.Index(given.exog_names[: x.shape[1]], name="coefficient")
    separated = _separated(fit)
    notes = _influence(fit, rows[used]) if ordered else []
    if not design.kept.all():
        notes.append(f"Left out as combinations of earlier columns: {first_few(names[~design.kept])}.")
    if separated.any():
        notes.append(
            f"Separation: some rows are fitted exactly, so {first_few(names[separated])} can't be estimated."
        )
    if not np.linalg.norm((fit.coordinates - model.start) @ design.basis.T * fit.root_weights) < UNCONVERGED:
        cause = "statsmodels had not converged, or its arrays were changed"
        if kind == "Gaussian":
            if given.rank >= design.kept.sum():
                raise ValueError("the model's arrays were changed after its fit(): fit it again")
            cause = "The columns differ too much in scale for statsmodels, so centre or rescale them"
        notes.append(f"{cause}. This fit is at the maximum.")

    frame = _frame(result, rows, positions)
    if isinstance(groups, str) and frame is None:
        raise ValueError("the model has no data frame, or it was edited after fit(): give groups as labels")
    if np.ndim(groups) and len(groups) == total and not isinstance(groups, pd.Series):
        groups = np.asarray(groups)[positions]
    groups = group_labels(split_groups(pd.DataFrame(frame, rows), groups)[1], np.ones(len(x), dtype=bool))
    variables = pd.DataFrame(x, columns=names).loc[:, design.kept] if frame is None else frame
    return RegressionData(
        fit.model,
        y,
        rows[used],
        response,
        _title(fit, response, getattr(given, "written_formula", getattr(given, "formula", None))),
        n,
        n_missing,
        fit,
        pd.Series(design.coefficients(fit.coordinates)[0], names).mask(separated),
        _predictors(variables.iloc[used], "" if frame is None else given.formula, model),
        None if groups is None else groups[used],
        ordered,
        notes,
    )


def _by_predictors(table: pd.DataFrame, x: np.ndarray) -> pd.DataFrame:
    """The successes and trials for each combination of predictors, which is all that a binary table says."""
    cells = table.assign(y=table.y * table.times).groupby([*x[table.index].T, "shift"])
    totals = table.assign(y=cells.y.transform("sum"), weight=1.0 * cells.times.transform("sum"))
    return totals[cells.cumcount() == 0]


def _written_out(table: pd.DataFrame, x: np.ndarray) -> pd.DataFrame:
    """Each row as often as it was seen."""
    if (values := table.times.sum() * x.shape[1]) > MAX_VALUES:
        raise ValueError(f"a design of {values:,.0f} values is past the limit of {MAX_VALUES:,}")
    return table.loc[table.index.repeat(table.times)]


def _refusal(what: str) -> ValueError:
    return ValueError(
        f"gofkit can't simulate and refit {what}. It takes plain fits of {', '.join(MODELS)}. For any other, "
        "write your own model, with fit, simulate and tails: see 'Your own model' in docs/regression.md"
    )


def _require_plain_fit(result: Any) -> Any:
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
    if type(model).__name__ == "GLM":
        if (kind := type(model.family).__name__) not in FAMILIES:
            raise _refusal(f"a GLM of the {kind} family")
        if result.scale != 1 if FAMILIES[kind].discrete else isinstance(model.scaletype, float):
            raise _refusal(f"a {kind} GLM with scale= set, which is a quasi-likelihood or a known dispersion")
    return model


def _checked(table: pd.DataFrame, family: Any, name: str) -> pd.DataFrame:
    """With the response on its recorded scale: statsmodels holds successes as their share of the trials."""
    y, weights = table.y, table.weight
    if not weights.between(0, np.inf, "neither").all():
        raise ValueError("the model's weights must be finite and not negative")
    if (table.times != table.times.round().abs()).any():
        raise _refusal("freq_weights that are not whole numbers, such as a survey's weights")
    if family is families.NegativeBinomial and (weights != 1).any():
        raise _refusal("a negative binomial GLM with var_weights")
    if family is families.Binomial and not np.allclose(weights, weights.round(), rtol=1e-9):
        raise _refusal("a binomial model whose trials, or var_weights, are not whole numbers")
    valid = np.isfinite(y) & y.between(*np.round(family.limits))
    if family.discrete:
        y = y * weights  # A share that was saved with three decimals still gives its count.
        valid &= abs(y - y.round()) <= np.clip(5.1e-4 * (weights - 1), 1e-6, 0.25)
    if not valid.all():
        i = valid.idxmin()
        raise ValueError(
            f"a {family.title} model needs {family.needs}, but {name} is {y[i]:g} in row {table.row[i]}"
        )
    return table.assign(y=y.round()) if family.discrete else table


def _require_residuals(design: Design, family: Any) -> None:
    n, rank = design.basis.shape
    if not rank:
        raise ValueError("the model has no coefficient: give assess the values and their distribution")
    if design.df < (1 if family.discrete else LEAST_DF):
        raise ValueError(
            f"the model is nearly or fully saturated: {rank} coefficients for {n} rows leave too little "
            "to test it by. Drop a term, such as the highest interaction"
        )


def _maximum(model: Regression, y: np.ndarray, converged: bool) -> RegressionFit:
    """From statsmodels's estimates if they had `converged`, and otherwise from a constant mean."""
    if model.link and not converged:
        level = model.link(np.mean(y / model.size)) - model.offset.mean()
        model = replace(model, start=model.design.project(np.full((1, len(y)), level)))
    fit = model.fit(data := Observations(y[None]))
    fit = replace(model, start=fit.coordinates, dispersion=fit.distribution.dispersion.item()).fit(data)
    if fit.exact.all():
        why = "the predictors separate its outcomes" if model.family.discrete else "no error is left"
        raise ValueError(f"the model fits every row exactly ({why}), so there is nothing to test")
    if not fit.ok.all():
        raise ValueError("the model's fit does not converge on these data: try another link, or fewer terms")
    return fit


def _separated(fit: RegressionFit) -> np.ndarray:
    """Which coefficients have no finite estimate: those that change along a direction with no information."""
    design = fit.model.design
    # Such a direction moves only rows that are fitted exactly. The others get a large weight, or else the
    # slope of a predictor with a few far values would seem to have no information either.
    weights = np.where(fit.distribution.variance > SEPARATED, 1e6, fit.root_weights**2)
    sizes, directions = np.linalg.eigh(design.information(weights)[0])
    flat = (sizes < NO_INFORMATION * min(1, sizes[-1])) & fit.model.family.discrete
    changes = np.nan_to_num(abs(design.coefficients(directions.T[flat])))
    changes[:, design.kept] *= np.linalg.norm(design.triangle, axis=0)  # so that units don't matter
    return (changes > 1e-3 * changes.max(axis=1, keepdims=True)).any(axis=0)


def _influence(fit: RegressionFit, rows: pd.Index) -> list[str]:
    """A remark on a row that decides the estimates. It is no evidence against the model."""
    leverage = fit.weighted_design.leverage  # Its sum is the number of coefficients.
    cook = fit.pearson[0] ** 2 * leverage / (1 - leverage).clip(1e-6) ** 2 / leverage.sum()
    cook /= max(1, fit.pearson_dispersion)  # Overdispersion would make every row influential.
    notes = []
    if cook.max() > INFLUENTIAL:
        notes.append(f"Influence: row {rows[cook.argmax()]} has a Cook's distance of {cook.max():.2g}.")
    if len(alone := rows[leverage > 1 - 1e-6]):
        notes.append(f"Influence: a leverage of 1 in row {first_few(alone)}, which alone sets a coefficient.")
    return notes


def _frame(result: Any, rows: pd.Index, positions: np.ndarray) -> pd.DataFrame | None:
    """The fitted rows of a formula's data. None if they have been edited, and no longer give the fit."""
    with suppress(Exception):  # The formula is the user's code, and can fail in any way on edited data.
        frame = pd.DataFrame(result.model.data.frame)
        frame = frame.loc[rows] if frame.index.is_unique else frame.iloc[positions]
        fitted = result.predict(result.model.exog, transform=False)  # NaN if statsmodels's optimiser failed
        if np.allclose(result.predict(frame), fitted, 1e-9, 0, equal_nan=True):
            return frame
    return None


def _predictors(variables: pd.DataFrame, formula: str, model: Regression) -> list[Predictor]:
    """Those that the formula names, or with no formula every column; and the offset."""
    response, _, terms = formula.partition("~")
    factors, found = named_in(terms), []
    for name, column in variables.items():
        if formula and name not in factors:
            continue
        if factors.get(name) or column.dtype.kind not in "iuf" or column.nunique() <= 2:
            codes, levels = pd.factorize(column, sort=True, use_na_sentinel=False)
            found.append(Predictor(name, codes, [f"{x:g}" if isinstance(x, float) else x for x in levels]))
        else:
            values = column.to_numpy(dtype=float)
            linear = np.ptp(model.design.residuals(values)) < 1e-6 * np.ptp(values)
            if linear or name not in named_in(response):  # `I(after - before) ~ before`, but not `y ~ lag(y)`
                found.append(Predictor(name, values, None, values if linear else None))
    return [each for each in [*found, Predictor(OFFSET, model.offset, None, model.offset)] if each.varies]


def _title(fit: RegressionFit, response: str, formula: Any) -> str:
    model = fit.model
    subject = " ".join(formula.split()) if isinstance(formula, str) else f"of {response}"
    kind = "linear" if model.linear else "binary" if model.binary else model.family.title
    if np.ndim(model.design.weights) and not model.family.discrete:
        kind = f"weighted {kind}"
    if model.linear:
        return f"the {kind} model {subject}"
    details = f"{type(model.link).__name__.lower() if model.link else 'identity'} link"
    if model.family is families.NegativeBinomial:
        how = "fitted" if model.fits_dispersion else "fixed"
        details += f", alpha {how} at {fit.distribution.dispersion.item():.3g}"
    if model.binary and response.endswith("]"):
        details += f", {response} is 1"
    return f"the {kind} model {subject} ({details})"
