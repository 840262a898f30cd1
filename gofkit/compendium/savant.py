"""Four-seam fastballs from Baseball Savant. This is the only code in gofkit that uses the network."""

import io
import time
from http.client import HTTPException, IncompleteRead
from importlib.metadata import version
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd

from gofkit.compendium import project
from gofkit.files import write

URL = "https://baseballsavant.mlb.com/statcast_search/csv"
VERLANDER, PAPER_SEASON = 434378, 2017  # his MLB id
OFFICIAL_GAMES = ["R", "F", "D", "L", "W"]  # the regular season and the four rounds of the postseason
TEXT_COLUMNS = ["pitch_type", "game_date", "game_type"]
NUMERIC_COLUMNS = ["pitcher", "game_year", "at_bat_number", "pitch_number", "release_speed"]
NUMERIC_COLUMNS += ["vx0", "vy0", "vz0", "ax", "ay", "az"]
PAUSES = (2, 10)  # seconds before each retry; a busy server answers 5xx
ROW_CAPS = (25_000, 30_000, 40_000)  # Savant has cut its replies at each of these, with no message.
PAPER_FASTBALLS, PAPER_GAMES = 2432, 39  # he pitched 33 games in the regular season and 6 after it
LEAST_SHARE = 0.9  # MLB relabels some pitches, but a filter on counts or batters leaves out far more


def download_path(pitcher: int = VERLANDER, season: int = PAPER_SEASON) -> Path:
    return project.root() / "data" / "downloads" / f"pitches_{pitcher}_{season}.csv"


def download(pitcher: int, season: int, *, url: str = URL, timeout: float = 120) -> bytes:
    """Savant's export of every pitch that one pitcher threw in a season's official games."""
    address = (
        f"{url}?all=true&type=details&player_type=pitcher&pitchers_lookup%5B%5D={pitcher}&hfGT=R%7CPO%7C"
        f"&game_date_gt={season}-01-01&game_date_lt={season}-12-31&min_pitches=0&min_results=0"
    )
    request, pauses = Request(address, headers={"User-Agent": f"gofkit/{version('gofkit')}"}), list(PAUSES)
    while True:
        try:
            with urlopen(request, timeout=timeout) as reply:
                return reply.read()
        except (OSError, HTTPException) as error:
            if not (isinstance(error, HTTPError) and error.code >= 500 and pauses):
                cause = "the reply was cut off" if isinstance(error, IncompleteRead) else error
                advice = f"Try again, or save {address} from a browser and run `gofkit data FILE`."
                raise OSError(f"The download failed: {cause}. {advice}") from None
        time.sleep(pauses.pop(0))


def fastballs(export: bytes, pitcher: int | None = None, season: int | None = None) -> pd.DataFrame:
    """One pitcher's fastballs of one season, in pitch order. Name either only if the export holds several."""
    table = _parse(export).rename(columns={"game_pk": "game"})
    capped = len(table) in ROW_CAPS
    for column, option, wanted in (("pitcher", "pitcher", pitcher), ("game_year", "season", season)):
        if wanted is not None:
            table = table[table[column] == wanted]
        if table.empty:
            raise ValueError(f"The Savant data hold nothing for {option} {wanted}.")
        if table[column].nunique() > 1:
            raise ValueError(f"The Savant data hold several {option}s. Choose one with --{option}.")
    table = table[(table["pitch_type"] == "FF") & table["game_type"].isin(OFFICIAL_GAMES)]
    if table["release_speed"].isna().all():
        raise ValueError("The Savant data hold no timed four-seam fastball from an official game.")
    order = [name for name in ["game_date", "game", "at_bat_number", "pitch_number"] if name in table]
    table = table.drop_duplicates().sort_values(order)  # exports that were joined by hand may overlap
    speeds = {"start_speed": table["release_speed"], "end_speed": end_speed(table).round(1)}
    pitches = table[[*order, "pitcher", "game_year"]].convert_dtypes()
    pitches.attrs["capped"] = capped
    return pitches.assign(**speeds, order=range(1, len(table) + 1))


def _parse(export: bytes) -> pd.DataFrame:
    try:  # With these options, a cell is missing only if its row ends early.
        table = pd.read_csv(io.BytesIO(export), dtype=str, keep_default_na=False, engine="python")
    except pd.errors.EmptyDataError:
        table = pd.DataFrame()
    except ValueError as error:
        raise ValueError(f"The Savant data are cut off, or are not CSV in UTF-8: {error}.") from None
    if table.empty:
        raise ValueError("The Savant data hold no pitches. Check the pitcher and the season.")
    if "error" in table:
        raise ValueError(f"Baseball Savant reports an error: {table['error'].iloc[0][:200]}")
    if missing := [name for name in [*TEXT_COLUMNS, *NUMERIC_COLUMNS] if name not in table]:
        raise ValueError(f"This is not Savant's comma-separated export: it has no column {missing[0]!r}.")
    if (short := table.isna().any(axis=1)).any():
        raise ValueError(f"The Savant data are cut off or damaged at row {short.argmax() + 2}.")
    numbers = table[NUMERIC_COLUMNS].replace("null", "").apply(pd.to_numeric)
    return table.assign(game_date=pd.to_datetime(table["game_date"]), **numbers)


def end_speed(fit: pd.DataFrame) -> pd.Series:
    """Speed in mph at the plate's front, y = 17 inches, from the constant-acceleration fit at 50 feet."""
    vy = -np.sqrt(fit["vy0"] ** 2 - 2 * fit["ay"] * (50 - 17 / 12))
    time = (vy - fit["vy0"]) / fit["ay"]
    vx, vz = fit["vx0"] + fit["ax"] * time, fit["vz0"] + fit["az"] * time
    return np.sqrt(vx**2 + vy**2 + vz**2) * 3600 / 5280


def games(pitches: pd.DataFrame) -> pd.Series | None:
    """Each pitch's game: MLB's id, which tells a day's two games apart, or else the date."""
    return next((pitches[name].rename("game") for name in ("game", "game_date") if name in pitches), None)


def is_papers_season(pitches: pd.DataFrame) -> bool:
    """Whether these are Verlander's fastballs from all his games of 2017, with at most a tenth missing."""
    who = pitches.reindex(columns=["pitcher", "game_year"]) == [VERLANDER, PAPER_SEASON]
    game, enough = games(pitches), len(pitches) >= LEAST_SHARE * PAPER_FASTBALLS
    return bool(who.all(axis=None)) and enough and game is not None and game.nunique() >= PAPER_GAMES


def save(pitches: pd.DataFrame) -> Path:
    """A cut export, part of the paper's season, or less than an earlier file, is saved as `_partial`."""
    path = download_path(pitches["pitcher"].iloc[0], pitches["game_year"].iloc[0])
    days = pitches["game_date"]
    earlier = pd.read_csv(path)["game_date"] if path.exists() else days
    smaller = days.nunique() < earlier.nunique() or len(days) < LEAST_SHARE * len(earlier)
    if pitches.attrs.get("capped") or smaller or (path == download_path() and not is_papers_season(pitches)):
        path = path.with_stem(f"{path.stem}_partial")
    write(path, pitches.to_csv(index=False, lineterminator="\n"))
    return path
