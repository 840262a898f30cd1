"""One assessment of a check: its verdict, its lines of text, and its plain data."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment import Assessment
from gofkit.bayes import RelativeBeliefResult
from gofkit.core.calibration import LEVEL

DEPARTS = "departs"
UNSETTLED = "unsettled"
TOO_FEW = "too few simulations"
MOST_ROWS = 10  # that are listed


@dataclass(frozen=True, eq=False)
class Entry:
    """One column, the joint columns or a regression, in one group. It has a `result` or an `error`."""

    group: dict[str, str]  #: Its label in each column of `by`.
    data: pd.DataFrame
    formula: str | None = None
    result: Assessment | None = None  #: What `assess` returned.
    belief: RelativeBeliefResult | None = None  #: Of a joint test.
    adjusted_pvalue: float | None = None  #: By Holm's method.
    error: str | None = None  #: Why it could not be assessed.
    can_reject: bool = True  #: False if too few simulations were asked for.

    @property
    def column(self) -> str:
        return self.formula or ", ".join(self.data.columns)

    @property
    def model(self) -> str:
        """The fitted model, with its parameters."""
        return self.result.model_text if self.result else ""

    @property
    def title(self) -> str:
        group = ", ".join(f"{key} = {label}" for key, label in self.group.items())
        return f"{self.column} [{group}]" if group else self.column

    @property
    def verdict(self) -> str:
        """In a few words, such as "departs" or "no departure found"."""
        if self.result is None or self.adjusted_pvalue is None:
            return "not assessed"
        if not self.can_reject:
            return TOO_FEW
        if self.adjusted_pvalue <= LEVEL:
            return DEPARTS
        if self.result.unsettled:
            return UNSETTLED
        return "no departure found" if self.result.findings.empty else "could be chance"

    @property
    def estimates(self) -> pd.DataFrame:
        """By parameter: estimate, se, low and high. Empty for a joint test, or if nothing was fitted."""
        return getattr(self.result, "estimates", pd.DataFrame()).rename_axis("parameter")

    @property
    def outlier_rows(self) -> list[Any]:
        """The index labels of the rows that the findings call outliers."""
        found = self.result.findings.query("kind == 'outlier'") if self.result else pd.DataFrame()
        if "rows" in found:
            return [row for each in found.itertuples() for row in each.rows[: int(each.observed)]]
        values, rows = pd.to_numeric(self.data.iloc[:, 0], errors="coerce").dropna(), []
        one_each = self.result is not None and self.result.n == len(values)  # unlike a tally
        for each in found.itertuples():
            away = (values - values.clip(each.low, each.high)).abs()
            rows += (away.nsmallest(int(each.observed)) if one_each else away[away == 0]).index.tolist()
        return rows

    @property
    def names_rows(self) -> bool:
        found = self.result.dependence if self.result else None
        return bool(self.outlier_rows or (found and found.shifts))

    @property
    def lines(self) -> list[str]:
        """What is printed under the title. For showing only: every fact in it is a field too."""
        if (result := self.result) is None:
            return [f"Not assessed: {self.error}"]
        missing = f"{result.n_missing:,} missing left out" * bool(result.n_missing)
        sample = ", ".join(
            filter(None, [f"n = {result.n:,}", missing, result.recording, f"seed {result.seed}"])
        )
        lines = [f"Fit to {result.model_text}", sample, result.pvalue_text, *self._finding_lines(result)]
        return [*lines, *result.dependence_notes, *result.notes, *self._belief_lines(result)]

    def _finding_lines(self, result: Assessment) -> list[str]:
        if result.findings.empty:
            return ["No departure found at the 5% level."] * (self.can_reject and not result.unsettled)
        lines = [f"- {text}" for text in result.main_findings.text]
        if not self.formula:  # The residuals' distance says nothing of a missed curve.
            points = np.format_float_positional(100 * result.distance, 2, fractional=False, trim="-")
            measured = "cumulative probabilities" + " of the rows' radii" * bool(self.belief)
            lines.append(f"Size: the model's {measured} are off by at most {points} percentage points.")
        if "rows" not in result.findings and (rows := self.outlier_rows):
            listed = ", ".join(map(str, rows[:MOST_ROWS])) + ", …" * (len(rows) > MOST_ROWS)
            lines.append(f"Outlying row{'s' * (len(rows) > 1)}: {listed}.")
        return lines

    def _belief_lines(self, result: Assessment) -> list[str]:
        if (belief := self.belief) is None:
            return []
        side = "for" if belief.ratio > 1 else "against" if belief.ratio < 1 else "neither for nor against"
        lines = [
            f"Relative belief, about the rows' distances from the centre only: ratio = {belief.ratio:.3g} "
            f"(evidence {side} their law), strength = {belief.strength:.3g}."
        ]
        if belief.ratio > 1 and not result.findings.empty:
            lines.append(
                "The rejection stands: the ratio can't see in which directions the rows lie, and it counts a "
                "small departure, such as a few outliers, as none."
            )
        return lines

    def record(self) -> dict[str, Any]:
        """As `--json` prints it: plain data, with None for a missing number."""
        result, belief, complete = self.result, self.belief, len(self.data.dropna())
        record = {
            "column": self.column,
            "columns": list(self.data.columns),
            "group": self.group,
            "n": result.n if result else complete,
            "n_missing": result.n_missing if result else len(self.data) - complete,
            "pvalue": result.pvalue if result else None,
            "adjusted_pvalue": self.adjusted_pvalue,
            "verdict": self.verdict,
            "findings": result.findings.to_dict("records") if result else [],
            "error": self.error,
        }
        if result:
            found = result.dependence
            record |= {
                "outlier_rows": self.outlier_rows,
                "model": self.model,
                "estimates": self.estimates.reset_index().to_dict("records"),
                "resolution": getattr(result, "resolution", None),
                "dependence": found and _fields(found, "kind", "text", "effective_n"),
                "notes": [*result.dependence_notes, *result.notes],
                "tests": result.tests.reset_index().to_dict("records"),
                **_fields(result, "recording", "pvalue_independent", "unsettled"),
                **_fields(result, "distance", "simulations", "failed", "seed"),
            }
        if belief:
            record["relative_belief"] = _fields(belief, "ratio", "strength", "concentration")
        text = json.dumps(record, default=lambda x: x.item() if isinstance(x, np.generic) else str(x))
        return json.loads(text, parse_constant=lambda _: None)


def _fields(thing: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(thing, name) for name in names}
