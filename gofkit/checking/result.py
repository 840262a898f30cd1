"""What `check` returns, as text, as a table and as plain data."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment import Assessment
from gofkit.bayes import RelativeBeliefResult
from gofkit.core.calibration import LEVEL
from gofkit.names import first_few


@dataclass(eq=False)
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
            return "too few simulations"
        if self.result.unsettled:
            return "unsettled"
        if self.adjusted_pvalue <= LEVEL:
            return "departs"
        return "no departure found" if self.result.findings.empty else "could be chance"

    @property
    def estimates(self) -> pd.DataFrame:
        """By parameter: estimate, se, low and high. Empty for a joint test, or if nothing was fitted."""
        return getattr(self.result, "estimates", pd.DataFrame()).rename_axis("parameter")

    @property
    def outlier_rows(self) -> list[Any]:
        """The index labels of the rows that the findings call outliers."""
        rows = []
        for each in self.result.findings.query("kind == 'outlier'").itertuples() if self.result else ():
            if hasattr(each, "rows"):
                rows += each.rows[: int(each.observed)]
            else:
                values = pd.to_numeric(self.data.iloc[:, 0], errors="coerce")
                away = (values - values.clip(each.low, each.high)).abs()
                rows += values.index[away <= away.min()].tolist()
        return rows

    @property
    def lines(self) -> list[str]:
        """What is printed under the title. For showing only: every fact in it is a field too."""
        if self.result is None:
            return [f"Not assessed: {self.error}"]
        lines = repr(self.result).splitlines()
        if "rows" not in self.result.findings and (rows := self.outlier_rows):
            lines.append(f"Rows with outliers: {first_few(rows, 10)}.")
        if self.belief:
            text = self.belief.verdict_text.removesuffix(".")
            lines.append(f"Relative belief, about the rows' distances from the centre: {text}.")
            if self.belief.ratio > 1 and not self.belief.unsettled and self.verdict == "departs":
                lines.append(
                    "The rejection stands: the ratio can't see in which directions the rows lie, and it "
                    "counts a small departure, such as a few outliers, as none."
                )
        return sorted(lines, key=lambda line: line.startswith("Next step"))

    def record(self) -> dict[str, Any]:
        """As `--json` prints it: plain data, with None for a missing number."""
        n = len(self.data.dropna())
        record = _fields(self, "column group adjusted_pvalue verdict error")
        record.update(columns=list(self.data), n=n, n_missing=len(self.data) - n, pvalue=None, findings=[])
        if result := self.result:
            record.update(
                **_fields(self, "model outlier_rows"),
                **_fields(result, "n n_missing pvalue next_step unsettled unsettled_text pvalue_independent"),
                **_fields(result, "recording resolution distance simulations failed seed"),
                findings=result.findings.to_dict("records"),
                estimates=self.estimates.reset_index().to_dict("records"),
                dependence=result.dependence and _fields(result.dependence, "kind text effective_n"),
                notes=[*result.dependence_notes, *result.notes],
                tests=result.tests.reset_index().to_dict("records"),
            )
        if self.belief:
            record["relative_belief"] = _fields(self.belief, "ratio strength concentration unsettled")
        text = json.dumps(record, default=lambda x: x.item() if isinstance(x, np.generic) else str(x))
        return json.loads(text, parse_constant=lambda _: None)


def _fields(thing: object, names: str) -> dict[str, Any]:
    return {name: getattr(thing, name, None) for name in names.split()}


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `check` returns. It prints as the command does."""

    entries: list[Entry]  #: One for each column in each group.
    model: str  #: In words, without the fitted parameters.
    skipped: dict[str, str]  #: Why each column was left out.
    notes: list[str]  #: What was left out of the file, and how its rows were taken.
    seed: int

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each entry."""
        pvalues = ["pvalue", "adjusted_pvalue", "pvalue_independent"]
        fields = ["column", "group", "n", "n_missing", *pvalues, "verdict"]
        table = pd.DataFrame(map(Entry.record, self.entries), columns=fields)
        table[pvalues] = table[pvalues].astype(float)
        table["group"] = [", ".join(entry.group.values()) or None for entry in self.entries]
        kinds = (entry.result.main_findings.kind.unique() if entry.result else () for entry in self.entries)
        table["findings"] = [", ".join(each).replace("_", " ") for each in kinds]
        unused = [name for name in ("group", "pvalue_independent") if table[name].isna().all()]
        return table.drop(columns=unused)

    @property
    def conclusion(self) -> str:
        """All the verdicts, in a sentence or two."""
        verdicts = Counter(entry.verdict for entry in self.entries)
        n = len(self.entries) - verdicts["not assessed"]
        if n == 0:
            return "Nothing could be assessed."
        if verdicts["too few simulations"]:
            return (
                f"So few simulations can't reject {self.model} at the 5% level, whatever the data. "
                f"That takes at least {n / LEVEL - 1:,.0f}, and the default is always enough."
            )
        if len(self.entries) == 1:
            return f"Fit to {self.model} at the 5% level: {self.entries[0].verdict}."
        counts = ", ".join(f"{verdict} ({count})" for verdict, count in verdicts.items())
        return f"Fit to {self.model} at the 5% level, after Holm's adjustment: {counts}."

    @property
    def remarks(self) -> list[str]:
        """What was left out of the file, and which columns were skipped."""
        names: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            names.setdefault(reason, []).append(name)
        return self.notes + [f"Skipped ({reason}): {', '.join(each)}." for reason, each in names.items()]

    def __repr__(self) -> str:
        blocks = ["\n  ".join([entry.title, *entry.lines]) for entry in self.entries]
        if len(self.entries) > 1:
            blocks.append(self.summary.to_string(index=False, na_rep="", float_format="{:.3g}".format))
            blocks.append(self.conclusion)
        return "\n\n".join(filter(None, [*blocks, "\n".join(self.remarks)]))
