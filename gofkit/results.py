"""What every result has in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pandas as pd

from gofkit import publishing
from gofkit.core.bootstrap import Null
from gofkit.core.calibration import LEVEL, describe_pvalue
from gofkit.options import option
from gofkit.samples import Table, Variable
from gofkit.sampling.dependence import RowDependence
from gofkit.views.order import RowOrder, most_dependent, row_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")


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
        from gofkit.plots.pages import LAYOUTS, page  # Late, so that Matplotlib loads on demand.

        return page(self, self._own(LAYOUTS)(self), label=label, title=title, figsize=figsize, bins=bins)

    def to_latex(self, table: str | None = None) -> str:
        """The main table with a caption, as LaTeX that needs no package.

        `table` names another of the result's tables, such as "findings".
        """
        return publishing.latex(*self._published(table))

    def to_markdown(self, table: str | None = None) -> str:
        """The same as `to_latex`, in Markdown."""
        return publishing.markdown(*self._published(table))

    def to_sentence(self) -> str:
        """What was done and what came of it, as plain text for a methods section."""
        return self._own(publishing.WRITERS).sentence(self)

    def _published(self, table: str | None) -> tuple[pd.DataFrame, str]:
        write = self._own(publishing.WRITERS)
        rows = write.table(self) if table is None else publishing.chosen_table(self, table)
        return rows, write.caption(self)

    def _own(self, by_class_name: Mapping[str, T]) -> T:
        """The entry for this kind of result. Lower layers go by name, since they can't import the classes."""
        return next(by_class_name[c.__name__] for c in type(self).__mro__ if c.__name__ in by_class_name)

    def _summary(self) -> list[str]:
        raise NotImplementedError

    def _sample_line(self, recording: object = None) -> str:
        parts = [f"n = {self.n:,}"]
        if self.n_missing:
            parts.append(f"{self.n_missing:,} missing left out")
        if recording and str(recording):
            parts.append(str(recording))
        return ", ".join([*parts, f"seed {self.seed}"])


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CalibratedResult(Result):
    """A result with a p-value from simulations."""

    pvalue: float | None  #: For all the tests together, or None with `simulations=0`.
    simulations: int
    failed: int  #: Simulations left out because their refit failed.
    recording: str = ""  #: How the values seem to have been recorded; empty if they are exact.
    #: What the rows' order or groups showed, with its `kind`, `text` and `effective_n`; else None.
    dependence: RowDependence | None = None
    pvalue_independent: float | None = None  #: If `pvalue` allows for dependence, the one that doesn't.

    _unsteady = "{}, so the data have no one distribution"  # what a trend or a shift means

    @property
    def pvalue_text(self) -> str:
        return describe_pvalue(self.pvalue, self.simulations, self.failed)

    @property
    def verdict_text(self) -> str:
        """The p-value in one line, together with whatever leaves it `unsettled`."""
        text, found = self.pvalue_text, self.dependence
        if found and self._sides_differ:
            what = _doubt(found).subject
            text += f" allowing for {what}, but p = {self.pvalue_independent:.3g} if the rows are independent"
        if found and not found.steady:
            text += "; " + self._unsteady.format(found.text)
        return text

    @property
    def can_reject(self) -> bool:
        """Whether there were enough simulations for a p-value of 5%."""
        return (self.simulations - self.failed + 1) * LEVEL >= 1

    @cached_property
    def row_order(self) -> RowOrder | None:
        """The values as `dependence` was found in them; for a table, those of its most dependent column."""
        found, data = self.dependence, self._rows
        if not found or data is None:
            return None
        by_group = found.kind == "groups"
        values, name = (
            (data.in_order, data.name) if isinstance(data, Variable) else most_dependent(data, by_group)
        )
        return row_order(values, name, data.groups if by_group else None, found.shifts)

    @property
    def _rows(self) -> Variable | Table | None:
        """The data, if they are numbers in an order."""
        return None

    @property
    def unsettled(self) -> bool:
        """Whether the verdict turns on what the rows' order or repeats mean, which only the user knows."""
        return self._sides_differ or bool(self.dependence and not self.dependence.steady)

    @property
    def dependence_notes(self) -> list[str]:
        """What the dependence is, and what it does to the verdict, in sentences."""
        found, notes = self.dependence, []
        if found and not found.steady:
            cure = {"trend": "assess a regression on the row number", "shift": "assess each part on its own"}
            notes.append(
                f"Row order: {found.text}. Such data have no one distribution: unless the file was merely "
                f"sorted, {cure.get(found.kind, 'assess the differences between rows')}."
            )
        if found and not found.independent:
            what = found.text if found.steady else "neighbouring rows are alike"
            worth = round(float(f"{found.effective_n:.2g}"))
            values = f"{worth:,} independent value{'s' * (worth > 1)}"
            notes.append(f"Dependence: {what}, so the data are worth about {values}.")
        if self.pvalue_independent is not None:
            notes[-1] += (
                f" The p-value allows for that; if they were independent, p = {self.pvalue_independent:.3g}."
            )
        if self._sides_differ and found:
            doubt = _doubt(found)
            ungrouped, independent = f"leave out {option('groups')}", f"pass {option('dependence', None)}"
            advice = ungrouped if found.kind == "groups" else independent
            notes.append(
                f"The verdict depends on it. If rows were collected this way, p = {self.pvalue:.3g} stands. "
                f"If {doubt.otherwise}, p = {self.pvalue_independent:.3g} does: {advice}."
            )
        return notes

    @property
    def _sides_differ(self) -> bool:
        if self.pvalue is None or self.pvalue_independent is None:
            return False
        return (self.pvalue <= LEVEL) != (self.pvalue_independent <= LEVEL)


class _Doubt(NamedTuple):
    """The words for a dependence that only the user can confirm."""

    subject: str
    otherwise: str


def _doubt(found: RowDependence) -> _Doubt:
    if found.kind == "groups":
        return _Doubt("the groups", "the groups share no effect")
    if found.kind == "copies":
        return _Doubt("the repeated rows", "they were separate observations")
    return _Doubt("the row order", "the file was merely sorted")


def calibrated(null: Null | None) -> dict[str, Any]:
    """The fields of a `CalibratedResult` that come from its simulations, if it had any."""
    if null is None:
        return {"pvalue": None, "simulations": 0, "failed": 0}
    return {
        "pvalue": null.verdict.pvalue,
        "simulations": len(null.verdict.simulated) + null.failed,
        "failed": null.failed,
        "pvalue_independent": null.pvalue_independent,
    }
