"""What `check` returns, as text, as a table and as plain data."""

import math
from dataclasses import dataclass

import pandas as pd

from gofkit.checking.entry import DEPARTS, TOO_FEW, UNSETTLED, Entry
from gofkit.core.calibration import LEVEL
from gofkit.options import option


def fewest_simulations(assessments: int) -> int:
    """With fewer, even the smallest possible p-value is above the level once it is adjusted."""
    return math.ceil(round(assessments / LEVEL, 9)) - 1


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
        fields = ["column", "group", "n", "n_missing", "pvalue", "adjusted_pvalue", "verdict"]
        table = pd.DataFrame([entry.record() for entry in self.entries])
        if "pvalue_independent" in table and table["pvalue_independent"].notna().any():
            fields.insert(-1, "pvalue_independent")
        table["group"] = [", ".join(group.values()) for group in table["group"]]
        kinds = [
            dict.fromkeys(entry.result.main_findings.kind if entry.result else ()) for entry in self.entries
        ]
        table = table[fields].assign(findings=[", ".join(each).replace("_", " ") for each in kinds])
        return table if self.entries[0].group else table.drop(columns="group")

    @property
    def conclusion(self) -> str:
        """All the verdicts, in a sentence or two."""
        verdicts = [entry.verdict for entry in self.entries if entry.result]
        count, failed = verdicts.count(DEPARTS), len(self.entries) - len(verdicts)
        if not verdicts:
            return "Nothing could be assessed."
        model = self.model
        if TOO_FEW in verdicts:
            simulations = next(entry.result.simulations for entry in self.entries if entry.result)
            adjusting = f" after Holm's adjustment for {len(verdicts)} assessments" * (len(verdicts) > 1)
            text = (
                f"Too few simulations: {simulations:,} can't reject {model} at the 5% level{adjusting}, "
                f"whatever the data. That takes at least {fewest_simulations(len(verdicts)):,}, and the "
                "default is always enough."
            )
        elif verdicts == [UNSETTLED]:
            text = f"Whether the data depart from {model} is unsettled."
        elif len(verdicts) == 1:
            text = f"The data depart from {model}" if count else f"No departure from {model} was found"
            text += " at the 5% level."
        else:
            text = (
                f"{count or 'None'} of {len(verdicts)} assessments find{'s' * (count < 2)} a departure "
                f"from {model} at the 5% level, after Holm's adjustment for their number."
            )
            if unsettled := verdicts.count(UNSETTLED):
                text += f" {unsettled} {'is' if unsettled == 1 else 'are'} unsettled."
        return " ".join(filter(None, [text, f"{failed} more could not be made." * bool(failed), self.advice]))

    @property
    def advice(self) -> str:
        """How to settle the verdicts that turn on what the rows' order or groups mean; empty if none does."""
        results = [entry.result for entry in self.entries if entry.result and entry.result.unsettled]
        kinds = {result.dependence.kind for result in results if result.dependence}
        independent, by, groups = option("dependence", None), option("by"), option("groups")
        ways = []
        if kinds - {"groups", "copies"}:
            ways.append(f"If the order of the rows means nothing, as in a sorted file, give {independent}.")
        if "copies" in kinds:
            ways.append(f"If the repeated rows are separate observations, give {independent}.")
        if kinds & {"runs", "shift"}:
            ways.append(f"If the rows come in batches, name their column with {by} or {groups}.")
        if "trend" in kinds:
            ways.append(f"To allow for a trend, give it a term in {option('formula')}.")
        if "groups" in kinds:
            ways.append(f"If the groups share no effect, leave out {groups}.")
        return " ".join(ways)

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
            summary = self.summary
            summary = summary.astype({name: float for name in summary if "pvalue" in name})
            blocks += [summary.to_string(index=False, na_rep="", float_format="{:.3g}".format)]
        if len(self.entries) > 1 or not self.entries[0].can_reject or self.advice:
            blocks += [self.conclusion]
        return "\n\n".join(filter(None, [*blocks, "\n".join(self.remarks)]))
