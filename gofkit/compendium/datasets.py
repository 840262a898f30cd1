"""The notebooks' data. Sources and licences are in `data/README.md`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gofkit as gk
from gofkit.ceda import CedaResult, ceda_from_counts
from gofkit.checking import selection
from gofkit.compendium import project, savant

SYNTHETIC = "SYNTHETIC stand-in, not Verlander's pitches"
RECORDED = "Verlander's 2017 fastballs, from a public copy of MLB's data"
SPEED_KEPT = (0.920, 0.0087)  # the mean and SD of end speed / start speed, in Verlander's fastballs of 2013


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(project.data_file(f"{name}.csv"))


def _from_frequencies(name: str, label: str) -> pd.Series:
    table = _read(name)
    return pd.Series(np.repeat(table.iloc[:, 0].to_numpy(), table["frequency"]), name=label)


def housefly() -> pd.Series:
    return _read("housefly")["wing_length"].rename("wing length (0.1 mm)")


def alpha_particles() -> pd.Series:
    return _from_frequencies("alpha_particles", "alpha particles in 7.5 seconds")


def saxony_boys() -> pd.Series:
    return _from_frequencies("saxony_boys", "boys among 12 children")


def published() -> pd.Series:
    """The CEDA paper's numbers as it prints them, by example and quantity."""
    return _read("published").set_index(["example", "quantity"])["paper"]


def iris() -> pd.DataFrame:
    """Anderson's 150 flowers: four measurements in cm, and the species."""
    return _read("iris")


def diabetes() -> pd.DataFrame:
    """Ten baseline measurements of 442 patients, in their original units."""
    return _read("diabetes").astype(float).rename(columns={"s4": "total cholesterol / HDL"})


def penguins() -> pd.DataFrame:
    """Gorman's 344 penguins: four measurements, with the species, island and sex."""
    table = _read("penguins").drop(columns="year")
    return table.rename(columns=lambda name: re.sub("_(mm|g)$", r" (\1)", name).replace("_", " "))


def lung_cancer() -> pd.DataFrame:
    """228 patients: the `days` that each was followed, and `died`, which is 0 for those last seen alive."""
    return _read("lung_cancer")


def unemployment() -> pd.Series:
    """The US rate in each quarter from 1959 to 2009, in order."""
    from statsmodels.datasets import macrodata

    return macrodata.load_pandas().data["unemp"].rename("unemployment (%)")


def own_table(file: str | Path | None, **reading: Any) -> pd.DataFrame:
    """Read a reader's file. `read_table` gets each option that is not None."""
    if file is None:
        raise ValueError("Set `file` to the table that holds those columns.")
    options = {name: value for name, value in reading.items() if value is not None}
    return gk.read_table(file, row_numbers=True, **options)


def find_columns(table: pd.DataFrame, names: list[str] | None) -> pd.DataFrame:
    """The columns with these names in any case or, given no names, those that `gofkit check` would take."""
    if names:
        return table[selection.find_columns(names, table)]
    return table.drop(columns=list(selection.skipped_columns(table)))


def find_column(table: pd.DataFrame, name: str | None) -> pd.Series:
    """The column with this name in any case or, given no name, the only column of measurements."""
    found = find_columns(table, [name] if name else None)
    if found.shape[1] != 1:
        raise ValueError(f"Set `column` to one of {', '.join(map(repr, table))}.")
    return found.iloc[:, 0]


@dataclass(frozen=True)
class Pitches:
    """Fastballs in the order thrown, or a reader's table in their place."""

    table: pd.DataFrame
    source: str  # goes on every figure and table made from them
    is_2017: bool = False  # Verlander's whole season, which the paper's numbers describe

    @property
    def start_speed(self) -> pd.Series:
        return self.table["start_speed"].rename("start speed (mph)")

    @property
    def end_speed(self) -> pd.Series:
        return self.table["end_speed"].rename("end speed (mph)")

    @property
    def game(self) -> pd.Series | None:
        """Each pitch's game, or None if the table doesn't say."""
        return savant.games(self.table)

    @property
    def order(self) -> pd.Series:
        """Each pitch's place in the season, from 1. The rows are already in this order."""
        return pd.Series(range(1, len(self.table) + 1), self.table.index, name="order")

    def variable(self, column: str | None, usual: str) -> tuple[pd.Series, bool]:
        """The column asked for or else the `usual` speed, if there is one, and whether it is that speed."""
        values = find_column(self.table, column or (usual if usual in self.table else None))
        return (getattr(self, usual), True) if values.name == usual else (values, False)


def pitches(file: str | Path | None = None, **reading: Any) -> Pitches:
    """The table in `file`; or else Verlander's pitches of 2017, if downloaded; or else the stand-in.

    `reading` goes to `read_table`. Setting GOFKIT_STAND_IN in the environment ignores the download.
    """
    if file is None:
        file = savant.download_path()
        if os.environ.get("GOFKIT_STAND_IN") or not file.exists():
            return stand_in()
    table, path = own_table(file, **reading), Path(file).expanduser()
    if "start_speed" not in table and {"release_speed", "pitch_type"} <= set(table):
        raise ValueError(f"{file} is a Savant export. `gofkit data FILE` picks out its fastballs, in order.")
    if {"start_speed", "order"} <= set(table):
        table = table.sort_values("order", kind="stable")  # a spreadsheet may have sorted it by speed
    is_2017 = savant.is_papers_season(table) and not path.stem.endswith("_partial")
    name = "Verlander's 2017 fastballs, from MLB" if is_2017 else path.name
    return Pitches(table, f"{name} (checksum {project.checksum(path.read_bytes())})", is_2017)


def recorded_statistics() -> dict[str, float]:
    """The statistics of the real 2017 start speeds, which are shipped in place of the pitches."""
    return _read("verlander_2017").set_index("quantity")["value"].to_dict()


def recorded_ceda(k: int, **options: Any) -> CedaResult:
    """`ceda_from_counts` for the real season, from its mean, its SD and its Ward bins for K = 5, 8 or 14."""
    from scipy import stats  # slow to import

    bins, real = _read("verlander_2017_bins").set_index("k").loc[k], recorded_statistics()
    edges, counts = bins["upper_edge"].to_numpy()[:-1], bins["count"].to_numpy()
    normal = stats.norm(real["mean"], real["SD"])
    return ceda_from_counts(edges, counts, normal, name="start speed (mph)", **options)


def stand_in() -> Pitches:
    """Synthetic pitches with the paper's size, mean and SD, and the real season's skewness and dependence."""
    from scipy import signal, stats  # slow to import

    paper, real = published()["start speed"], recorded_statistics()
    n, between = int(paper["n"]), real["share of variance between games"]
    rng, game = np.random.default_rng(savant.PAPER_SEASON), np.arange(n) * savant.PAPER_GAMES // n
    # A game effect plus an AR(1) series within games, mapped by rank to a distribution with that skewness.
    series = pd.Series(signal.lfilter([1], [1, -real["correlation within games"]], rng.normal(size=n)))
    within = stats.zscore(series - series.groupby(game).transform("mean"))
    effects = stats.zscore(rng.normal(size=savant.PAPER_GAMES))[game]
    ranks = stats.rankdata(np.sqrt(between) * effects + np.sqrt(1 - between) * within)
    start = stats.pearson3.ppf((ranks - 0.5) / n, real["skewness"], float(paper["mean"]), float(paper["SD"]))
    end = start * rng.normal(*SPEED_KEPT, n)
    table = pd.DataFrame({"game": game + 1, "start_speed": start, "end_speed": end})
    return Pitches(table.round(1), SYNTHETIC)
