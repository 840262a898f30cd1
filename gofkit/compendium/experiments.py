"""A notebook under other parameters: one run, or a sweep with a table and a figure of its key numbers."""

from collections.abc import Sequence
from pathlib import Path

from gofkit.compendium.execution import Run, execute_all
from gofkit.files import sheet_text, write

MAX_PANELS = 12  # one page of key numbers; summary.csv has them all


def experiment(
    notebook: Path, settings: list[dict], folder: Path, jobs: int | None, formats: Sequence[str]
) -> list[Run]:
    """Run each setting, rewriting `summary.csv` as each one ends, so that an interruption loses nothing."""
    names = [f"run-{number:03}" for number in range(1, len(settings) + 1)] if len(settings) > 1 else [""]
    paths = zip(names, settings, strict=True)
    runs = [Run(notebook, folder / name, Path.cwd(), setting, formats) for name, setting in paths]
    ended: list[Run] = []
    for run in execute_all(runs, jobs):
        ended = sorted([*ended, run], key=lambda each: each.folder)
        rows = [{"run": each.folder.name, "error": each.error} | _cells(each) for each in ended]
        columns = [*dict.fromkeys(name for row in rows for name in row if name != "error"), "error"]
        write(folder / "summary.csv", sheet_text([columns, *(map(row.get, columns) for row in rows)]))
    if len(ended) > 1:
        _draw_sweep(ended, folder / "summary", formats)
    return ended


def _cells(run: Run) -> dict[str, object]:
    """The run's parameters and key numbers. A number that has a parameter's name is marked as the result."""
    numbers = {name + " (result)" * (name in run.setting): value for name, value in run.numbers.items()}
    return {name: "None" if value is None else value for name, value in run.setting.items()} | numbers


def _draw_sweep(runs: list[Run], path: Path, formats: Sequence[str]) -> None:
    """Each key number against the first swept parameter, with a line for each setting of the others."""
    import pandas as pd
    import seaborn as sns

    from gofkit.compendium import page
    from gofkit.plots.style import literal

    numbers = pd.DataFrame([run.numbers for run in runs]).select_dtypes("number").iloc[:, :MAX_PANELS]
    labels = pd.DataFrame([run.setting for run in runs], dtype=object).map(literal)
    labels = labels.loc[:, labels.nunique() > 1]
    if numbers.empty or labels.empty:
        return
    swept, *others = labels.columns
    x, hue = pd.Series([run.setting[swept] for run in runs]), ", ".join(others)
    points = numbers.rename(columns=literal).melt(var_name="key", ignore_index=False)
    points["x"] = x if x.dtype.kind in "if" and x.notna().all() else labels[swept]
    points[hue] = labels[others].agg(", ".join, axis=1)
    grid = sns.FacetGrid(points, col="key", hue=hue, col_wrap=min(3, numbers.shape[1]), sharey=False)
    grid.map(sns.lineplot, "x", "value", marker="o").set_titles("{col_name}").set_axis_labels(swept, "")
    sources = dict.fromkeys(str(run.numbers["source"]) for run in runs if "source" in run.numbers)
    grid.figure.set_layout_engine("constrained")
    if others:
        grid.figure.legend(*grid.axes[0].get_legend_handles_labels(), title=hue, loc="outside right center")
    page.export(grid.figure, path, formats, "\n".join(sources))
