"""Four-seam fastballs from Baseball Savant. This is the only code in gofkit that uses the network."""

import io
import time
from http.client import HTTPException, IncompleteRead
from importlib.metadata import version
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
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
ROW_CAPS = (25_000, 30_000, 40_000)  # Savant has cut its replies at each of these, with no warning
PAPER_FASTBALLS, PAPER_GAMES = 2432, 39  # he pitched 33 games in the regular season and 6 after it
PARTIAL = "_partial"  # ends the name of a file that holds part of a season
LEAST_SHARE = 0.9  # MLB relabels some pitches, but a filter on counts or batters leaves out far more


def download_path(pitcher: int = VERLANDER, season: int = PAPER_SEASON) -> Path:
    return project.root() / "data" / "downloads" / f"pitches_{pitcher}_{season}.csv"


def download(pitcher: int, season: int, *, url: str = URL, timeout: float = 120) -> bytes:
    """Savant's export of every pitch that one pitcher threw in a season's official games."""
    query = {"all": "true", "type": "details", "player_type": "pitcher", "pitchers_lookup[]": pitcher}
    games = {"hfGT": "R|PO|", "game_date_gt": f"{season}-01-01", "game_date_lt": f"{season}-12-31"}
    address = f"{url}?{urlencode(query | games)}&min_pitches=0&min_results=0"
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
        present = sorted(table[column].dropna().astype(int).unique().tolist())
        if wanted is None and len(present) > 1:
            raise ValueError(f"The Savant data hold {len(present)} {option}s. Choose one with --{option}.")
        if wanted is not None and wanted not in present:
            raise ValueError(f"The Savant data hold nothing for {option} {wanted}, only for {present[:5]}.")
        table = table[table[column].isin(present if wanted is None else [wanted])]
    table = table[(table["pitch_type"] == "FF") & table["game_type"].isin(OFFICIAL_GAMES)]
    if table["release_speed"].isna().all():
        raise ValueError("The Savant data hold no timed four-seam fastball from an official game.")
    order = [name for name in ["game_date", "game", "at_bat_number", "pitch_number"] if name in table]
    table = table.drop_duplicates().sort_values(order)  # exports that were joined by hand may overlap
    speeds = {"start_speed": table["release_speed"], "end_speed": end_speed(table).round(1)}
    pitches = table[[*order, "pitcher", "game_year"]].convert_dtypes().assign(**speeds)
    pitches["order"] = np.arange(1, len(pitches) + 1)
    pitches.attrs["capped"] = capped
    return pitches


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
    """Whether every pitch is Verlander's, of 2017. Some may be missing: see `shortfall`."""
    who = pitches.reindex(columns=["pitcher", "game_year"])
    return bool(who.isin({"pitcher": [VERLANDER], "game_year": [PAPER_SEASON]}).all(axis=None))


def shortfall(pitches: pd.DataFrame) -> str | None:
    """Why these can't be all of the season's fastballs, or None."""
    if pitches.attrs.get("capped"):
        return "the export has exactly as many rows as Savant's limit, so its oldest pitches were cut"
    if not is_papers_season(pitches) or len(pitches) >= PAPER_FASTBALLS:
        return None
    if (game := games(pitches)) is not None and game.nunique() < PAPER_GAMES:
        return f"they come from {game.nunique()} of Verlander's {PAPER_GAMES} games, postseason included"
    if len(pitches) < LEAST_SHARE * PAPER_FASTBALLS:
        return f"the paper has {PAPER_FASTBALLS:,}, so the export seems to be filtered"
    return None


def save(pitches: pd.DataFrame) -> tuple[Path, str | None]:
    """Return the file and the `shortfall`. Part of a season is named so, and never replaces the whole."""
    path = download_path(pitches["pitcher"].iloc[0], pitches["game_year"].iloc[0])
    missing = shortfall(pitches)
    if not missing and path.exists():
        days, earlier = pitches["game_date"], pd.read_csv(path)["game_date"]
        if days.nunique() < earlier.nunique() or len(days) < LEAST_SHARE * len(earlier):
            missing = f"{path.name} already holds more (delete it to replace it)"
    path = path.with_stem(path.stem + PARTIAL) if missing else path
    write(path, pitches.to_csv(index=False, lineterminator="\n"))
    return path, missing
