"""The names in a formula, and fitting one to a table that came from a file.

The formula is its writer's code, and is evaluated. The table's column names are only ever looked up.
"""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from gofkit.names import unknown
from gofkit.options import option

#: Each family's name in statsmodels, and its link.
FAMILIES = {
    "gaussian": ("Gaussian", "Identity"),
    "poisson": ("Poisson", "Log"),
    "binomial": ("Binomial", "Logit"),
    "probit": ("Binomial", "Probit"),
    "negative_binomial": ("NegativeBinomial", "Log"),
    "gamma": ("Gamma", "Log"),
}
FUNCTIONS = {name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")}
#: Words that a formula may hold without their being columns.
WORDS = {"True", "False", "None", "and", "or", "not", "in", "Treatment", "Sum", "Poly", "Helmert", "Diff"}
NAME = re.compile(
    r"""(C\(\s*)?  # declares a factor
    (?: Q\(\s*(['"])(.*?)\2\s*\) | `(.*?)`  # a quoted name
    | (?<![\w.'"]) (?!np\.) ([^\W\d][\w.]*) (?![\w.]|\s*\(|=[^=])  # a bare one that is no function or keyword
    )""",
    re.VERBOSE,
)


def in_formula(name: str) -> str:
    """Quoted, unless it is an identifier or a call."""
    return name if re.fullmatch(r"\w+|[\w.]+\(.*\)", name) else f"Q({name!r})"


def named_in(formula: str) -> dict[str, bool]:
    """The names in a piece of a formula, and whether each is declared a factor."""
    names: dict[str, bool] = {}
    for factor, _, *spellings in NAME.findall(formula):
        name = "".join(spellings)
        names[name] = names.get(name, False) or bool(factor)
    return names


def fit_formula(frame: pd.DataFrame, formula: str, family: str = "gaussian") -> Any:
    """Fit a model with statsmodels, and return its result.

    Parameters
    ----------
    frame : DataFrame
        Rows with a missing value in a column that the formula names are left out.
    formula : str
        Such as ``"y ~ log(dose) + batch + offset(log(years))"``. A name with spaces goes in backticks. A
        binomial response is 0 or 1, ``successes + failures``, or two labels. Of these the later in the
        alphabet is 1, as in R: "yes" after "no".
    family : str
        One of gaussian, poisson, binomial, probit, negative_binomial and gamma (with the log link).
    """
    import patsy
    import statsmodels.api as sm  # Its first import turns its warnings on, so it precedes the filter.

    family = re.sub("[- ]", "_", family.strip().lower())
    if family not in FAMILIES:
        raise unknown("family", family, FAMILIES)
    if not re.fullmatch(r"[^~]*[^~\s]\s*~\s*(?!\.\s*$)\S.*", formula, re.DOTALL):
        raise ValueError(
            f"a formula names the response and each predictor, as in 'y ~ a + b'; got {formula!r}"
        )
    plain, data = _with_plain_columns(formula, frame)
    complete = data.notna().all(axis=1).to_numpy()
    if not complete.any():
        raise ValueError("no row has a value in every column that the formula names")
    # The assessment reports what statsmodels would warn of: separation, aliasing and convergence.
    with warnings.catch_warnings(action="ignore"):
        try:
            # Incomplete rows go first, since one missing value would spoil center(x) or bs(x) in every row.
            model = _model(data[complete].copy(), plain, family)
            model.written_formula = formula
            model.data.frame, model.data.missing_row_idx = data, np.flatnonzero(~complete).tolist()
            if family != "negative_binomial":
                return model.fit()
            # Its own start overflows on a large predictor, such as a year. Poisson's estimates are close.
            poisson = sm.GLM(model.endog, model.exog, sm.families.Poisson(), getattr(model, "offset", None))
            return model.fit([*poisson.fit().params, 0.1], disp=0)
        except (patsy.PatsyError, SyntaxError, np.linalg.LinAlgError) as error:
            raise ValueError(f"the formula can't be fitted: {str(error).splitlines()[0]}") from None


def _with_plain_columns(formula: str, frame: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The formula as patsy reads it, and the columns that it names, as plain numbers or objects."""
    # A column such as C or Q would hide the function of that name, so it gets an underscore.
    functions = {"C", "Q", "np", *re.findall(r"(\w+)\s*\(", formula)}
    columns = {}

    def rewritten(found: re.Match) -> str:
        factor, _, quoted, in_backticks, bare = found.groups("")
        name = quoted or in_backticks or bare
        if name not in frame.columns:
            if name in WORDS:
                return found[0]
            raise unknown("column", name, [str(name) for name in frame.columns])
        column = frame[name]
        if name in functions:
            name += "_"
        columns[name] = column.astype(float if pd.api.types.is_numeric_dtype(column) else object)
        return factor + (name if bare.isidentifier() else f"Q({name!r})")

    formula = NAME.sub(rewritten, formula)
    return formula, pd.DataFrame(columns)


def _model(data: pd.DataFrame, formula: str, family: str) -> Any:
    import patsy
    import statsmodels.api as sm

    environment = patsy.EvalEnvironment([FUNCTIONS | {"np": np, "offset": np.asarray}])
    kind, link = FAMILIES[family]
    # Evaluated here first, since statsmodels would drop the logarithm of a negative number as missing.
    y, x = patsy.dmatrices(formula, data, environment, patsy.NAAction(NA_types=[]), "dataframe")
    for name, column in [*y.items(), *x.items()]:
        for row, value in column[~np.isfinite(column)].items():
            raise ValueError(f"{name} is {value} in row {row}")
    response, terms = formula.split("~", 1)
    for factor in y.design_info.factor_infos.values():
        if not factor.categories:
            continue
        if kind != "Binomial" or y.shape[1] != 2:
            raise ValueError(
                f"the response holds text or other values that are not numbers, such as "
                f"{factor.categories[-1]!r} in row {y.iloc[:, -1].idxmax()}. If it has two labels, "
                f"pass {option('family', 'binomial')}"
            )
        success = max(y.columns, key=str.casefold)  # statsmodels would count the first label as 1
        data[success], response = y[success], f"Q({success!r}) "
    if kind != "Gaussian" and (negative := (y < 0).any(axis=1)).any():  # statsmodels would fail from inside
        raise ValueError(f"a {family} model takes no negative response, as in row {negative.idxmax()}")
    offsets = [name for name in x.columns if name.startswith("offset(")]
    formula, options = f"{response}~{terms}", {"eval_env": environment}
    if offsets:
        others = [term for term in x.design_info.terms if term.name() not in offsets]
        formula, options["offset"] = response + patsy.ModelDesc([], others).describe(), x[offsets].sum(axis=1)
    if family == "negative_binomial":  # A GLM would hold alpha fixed.
        return sm.NegativeBinomial.from_formula(formula, data, **options)
    if family == "gaussian" and not offsets:
        return sm.OLS.from_formula(formula, data, **options)
    options["family"] = getattr(sm.families, kind)(getattr(sm.families.links, link)())
    return sm.GLM.from_formula(formula, data, **options)
