"""Fitting a formula to a table that came from a file.

The formula is its writer's code, and is evaluated. The table's column names are only ever looked up.
"""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.regression.predictors import named_in
from gofkit.names import unknown

#: Each family's name in statsmodels, and its link.
FAMILIES = {
    "gaussian": ("Gaussian", "Identity"),
    "poisson": ("Poisson", "Log"),
    "binomial": ("Binomial", "Logit"),
    "probit": ("Binomial", "Probit"),
    "negative_binomial": ("NegativeBinomial", "Log"),
    "gamma": ("Gamma", "Log"),
}
SYNONYMS = {"normal": "gaussian", "logit": "binomial", "logistic": "binomial", "nbinom": "negative_binomial"}
FUNCTIONS = {"np": np} | {
    name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")
}
#: Words that a formula may hold without their being columns.
WORDS = {"True", "False", "None", "and", "or", "not", "in", "Treatment", "Sum", "Poly", "Helmert", "Diff"}
OFFSET_TERM = re.compile(r"\+\s*offset\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")


def fit_formula(frame: pd.DataFrame, formula: str, family: str = "gaussian") -> Any:
    """Fit a model with statsmodels, and return its result.

    Parameters
    ----------
    frame : DataFrame
        Rows with a missing value in a column that the formula names are left out.
    formula : str
        Such as ``"y ~ log(dose) + batch + offset(log(years))"``. A name with spaces goes in backticks. A
        binomial response is 0 or 1, two labels, or ``successes + failures``.
    family : str
        One of gaussian, poisson, binomial, probit, negative_binomial and gamma (with the log link).
    """
    import patsy

    family = family.strip().lower().replace("-", "_").replace(" ", "_")
    if (family := SYNONYMS.get(family, family)) not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    response, tilde, terms = formula.partition("~")
    if not (tilde and response.strip() and terms.strip()) or terms.strip() == ".":
        raise ValueError(
            f"a formula names the response and each predictor, as in 'y ~ a + b'; got {formula!r}"
        )
    frame = _columns_of(formula, frame)
    formula = re.sub(r"`(.*?)`", lambda name: f"Q({name[1]!r})", formula)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter(
            "ignore"
        )  # The assessment says what matters: separation, aliasing, convergence.
        try:
            model = _model(frame, formula, family)
            return model.fit(disp=0) if family == "negative_binomial" else model.fit()
        except (patsy.PatsyError, SyntaxError, np.linalg.LinAlgError) as error:
            raise ValueError(f"the formula can't be fitted: {str(error).splitlines()[0]}") from None


def _columns_of(formula: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Only those that the formula names, as plain numbers or objects."""
    columns = {}
    for name in named_in(formula):
        if name in frame.columns:
            column = frame[name]
            numeric = pd.api.types.is_numeric_dtype(column)
            columns[name] = (
                column.astype(float) if numeric else column.astype(object).where(column.notna(), None)
            )
        elif name not in WORDS:
            raise unknown("column", name, [str(name) for name in frame.columns])
    return pd.DataFrame(columns)


def _model(frame: pd.DataFrame, formula: str, family: str) -> Any:
    import patsy
    import statsmodels.api as sm

    environment, offsets = patsy.EvalEnvironment([FUNCTIONS]), OFFSET_TERM.findall(formula)
    formula = OFFSET_TERM.sub("", formula).strip()
    complete = frame.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise ValueError("no row has a value in every column that the formula names")
    response = formula.partition("~")[0]
    _require_numbers(frame[complete], response, binary=FAMILIES[family][0] == "Binomial")
    # Evaluated here first, since statsmodels would drop the logarithm of a negative number as missing.
    everything = " + ".join([formula.replace("~", "+", 1), *(f"I({text})" for text in offsets)])
    keep_all = patsy.NAAction(NA_types=[])
    values = patsy.dmatrix(everything, frame[complete], environment, keep_all, "dataframe")
    if (wrong := np.argwhere(~np.isfinite(values.to_numpy()))).size:
        row, column = wrong[0]
        raise ValueError(f"{values.columns[column]} is {values.iat[row, column]} in row {values.index[row]}")
    options: dict[str, Any] = {"eval_env": environment, "missing": "drop"}
    if offsets:
        total = f"0 + I({' + '.join(f'({text})' for text in offsets)})"
        options["offset"] = np.ravel(patsy.dmatrix(total, frame, environment, keep_all))
    if family == "negative_binomial":  # A GLM would hold alpha fixed.
        return sm.NegativeBinomial.from_formula(formula, frame, **options)
    if family == "gaussian" and not offsets:
        return sm.OLS.from_formula(formula, frame, **options)
    name, link = FAMILIES[family]
    options["family"] = getattr(sm.families, name)(getattr(sm.families.links, link)())
    return sm.GLM.from_formula(formula, frame, **options)


def _require_numbers(frame: pd.DataFrame, response: str, *, binary: bool) -> None:
    for name in named_in(response):
        column = frame.get(name)
        if column is not None and column.dtype == object and not (binary and column.nunique() == 2):
            words = column[pd.to_numeric(column, errors="coerce").isna()]
            where = f", such as {words.iloc[0]!r} in row {words.index[0]}" if len(words) else ""
            raise ValueError(f"the response {name!r} holds text or other values that are not numbers{where}")
