"""What every result has in common. Each kind of result describes and draws itself by these methods."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

from gofkit import formats
from gofkit.core.calibration import LEVEL
from gofkit.core.runner import OtherReading, Outcome
from gofkit.plots.order import RowOrder, draw_row_order
from gofkit.plots.page import Layout, draw_page
from gofkit.sampling.dependence import RowDependence

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result:
    n: int
    n_missing: int
    seed: int  # pass it as `rng` to repeat the result

    def __repr__(self) -> str:
        return "\n".join(self._summary())

    def plot(
        self,
        *,
        label: str | None = None,
        title: str | None = None,
        figsize: tuple[float, float] | None = None,
        bins: Any = None,
    ) -> "Figure":
        """One page of figures.

        Parameters
        ----------
        label : str, optional
            The variable's name, with its unit.
        title : str, optional
            A line to head the page.
        figsize : (float, float), optional
            The width and height in inches. On a page that is taller than wide, the panels are stacked.
        bins : int or sequence, optional
            For the histogram of an assessment or a comparison: about how many bins, or their edges.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return draw_page(self, self._layout(), label=label, title=title, figsize=figsize, bins=bins)

    def to_latex(self, table: str | None = None) -> str:
        """The main table with a caption, as LaTeX that needs no package.

        `table` names another of the result's tables, such as "findings".
        """
        return formats.latex(self._named_table(table), self._caption())

    def to_markdown(self, table: str | None = None) -> str:
        """The same as `to_latex`, in Markdown."""
        return formats.markdown(self._named_table(table), self._caption())

    def to_sentence(self) -> str:
        """What was done and what came of it, as plain text for a methods section."""
        raise NotImplementedError

    def _summary(self) -> list[str]:
        raise NotImplementedError

    def _table(self) -> pd.DataFrame:
        raise NotImplementedError

    def _caption(self) -> str:
        raise NotImplementedError

    def _layout(self) -> Layout:
        raise NotImplementedError

    def _figures(self) -> dict[str, Callable[..., Any]]:
        """Its single figures by their names in `gofkit.plots`. Each is called with the result and `ax`."""
        return {}

    def _named_table(self, name: str | None) -> pd.DataFrame:
        rows = self._table() if name is None else getattr(self, str(name), None)
        if not isinstance(rows, pd.DataFrame):
            raise ValueError(f"table must name one of the result's tables, such as 'findings'; got {name!r}")
        return rows[["text", "pvalue"]].rename(columns={"text": "finding"}) if name == "findings" else rows

    def _sample_line(self, recording: str = "") -> str:
        missing = f"{self.n_missing:,} missing left out" if self.n_missing else ""
        return ", ".join(filter(None, [f"n = {self.n:,}", missing, recording, f"seed {self.seed}"]))

    def _data_text(self, name: str | None, recording: str, unit: str = "observations") -> str:
        """The sample, with what was left out of it and how it was recorded."""
        text = f"{self.n:,} {unit} of {name}" if name else f"{self.n:,} {unit}"
        missing = f"{self.n_missing:,} more were missing" if self.n_missing else ""
        remarks = "; ".join(filter(None, [missing, recording]))
        return f"{text} ({remarks})" if remarks else text

    def _software_text(self) -> str:
        return f"gofkit {version('gofkit')} (seed {self.seed})"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CalibratedResult(Result):
    """A result with a p-value from simulations."""

    pvalue: float | None  #: For all the tests together, or None with `simulations=0`.
    simulations: int
    failed: int  #: Simulations left out because their refit failed.
    recording: str = ""  #: What the values' digits and ties show; empty if they are exact.
    #: What the rows' order or groups showed, with its `kind`, `text` and `effective_n`; else None.
    dependence: RowDependence | None = None
    pvalue_independent: float | None = None  #: If `pvalue` allows for dependence, the one that doesn't.
    other_reading: OtherReading | None = None  #: If the result is `unsettled`, with that reading's `pvalue`.

    @property
    def unsettled(self) -> bool:
        """Whether two readings of the data, with and without an allowance, give different verdicts."""
        return self.other_reading is not None

    @property
    def unsettled_text(self) -> str:
        """One line with both p-values and the option that gives the other; empty if the result is settled."""
        if not (other := self.other_reading):
            return ""
        features = f" ({'; '.join(other.features)})" if other.features else ""
        return f"Unsettled: p = {self.pvalue:.3g}{self._doubt()}{features}. In that case, {other.advice}."

    @property
    def pvalue_text(self) -> str:
        if self.pvalue is None:
            return "no calibrated p-value (simulations=0)"
        remark = f"{self.simulations - self.failed:,} simulations"
        if "≤" in self._p():
            remark = f"a bound: none of {remark} was as extreme"
        if self.failed:
            remark += f"; {self.failed} more left out because their refit failed"
        return f"{self._p()} ({remark})"

    @property
    def verdict_text(self) -> str:
        """The p-value in one line, together with whatever leaves it `unsettled`."""
        return self.pvalue_text + self._doubt()

    @property
    def can_reject(self) -> bool:
        """Whether there were enough simulations for a p-value of 5%."""
        return (self.simulations - self.failed + 1) * LEVEL >= 1

    @property
    def row_order(self) -> RowOrder | None:
        """The values as `dependence` was found in them; for a table, those of its most dependent column."""
        return None

    @property
    def dependence_notes(self) -> list[str]:
        """A line on what the rows' order or groups show, and one on what leaves the result `unsettled`."""
        lines = []
        if found := self.dependence:
            allowed = "" if found.independent else " The p-value and any intervals allow for dependence."
            lines.append(f"{'Groups' if found.kind == 'groups' else 'Row order'}: {found.text}.{allowed}")
        return [*lines, self.unsettled_text] if self.unsettled else lines

    def _figures(self) -> dict[str, Callable[..., Any]]:
        return {"row_order": lambda result, **options: draw_row_order(result.row_order, **options)}

    def _p(self) -> str:
        bound = self.pvalue is not None and self.pvalue < 1.5 / (self.simulations - self.failed + 1)
        return f"p {'≤' if bound else '='} {self.pvalue:.3g}"

    def _doubt(self) -> str:
        if other := self.other_reading:
            return f" allowing for {other.subject}, but p = {other.pvalue:.3g} if {other.otherwise}"
        return ""

    def _bootstrap_text(self) -> str:
        found = self.dependence
        allowed = f" that allowed for dependence ({found.text})" if found and not found.independent else ""
        failed = f", of which {self.failed:,} could not be refitted" if self.failed else ""
        return f"a parametric bootstrap{allowed} with {self.simulations:,} simulations{failed}"

    def _decision_text(self) -> str:
        assert self.pvalue is not None
        if not self.can_reject:
            return f"so few simulations cannot reject at the 5% level ({self._p()})"
        if self.unsettled:
            return f"the verdict at the 5% level is unsettled ({self._p()}{self._doubt()})"
        level = f"; {found.text}" if (found := self.dependence) and found.independent else ""
        decision = "rejected" if self.pvalue <= LEVEL else "not rejected"
        return f"the model was {decision} at the 5% level ({self._p()}{level})"


def calibrated(outcome: Outcome) -> dict[str, Any]:
    """The fields of a `CalibratedResult` that come from its simulations, if it had any."""
    if not (null := outcome.null):
        return {"pvalue": None, "simulations": 0, "failed": 0}
    return {
        "pvalue": null.verdict.pvalue,
        "simulations": len(null.verdict.simulated) + null.failed,
        "failed": null.failed,
        "pvalue_independent": outcome.pvalue_independent,
        "other_reading": outcome.other_reading,
    }
