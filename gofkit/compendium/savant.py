"""Four-seam fastballs from Baseball Savant. This is the only code in gofkit that uses the network."""

import csv
import io
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import pandas as pd

from gofkit.compendium import project
from gofkit.files import write

URL = "https://baseballsavant.mlb.com/statcast_search/csv"
VERLANDER, PAPER_SEASON = 434378, 2017
OFFICIAL_GAMES = ["R", "F", "D", "L", "W"]  # the regular season and the four rounds of the postseason
NUMBERS = ["pitcher", "game_year", "at_bat_number", "pitch_number", "release_speed"]
NUMBERS += ["vx0", "vy0", "vz0", "ax", "ay", "az"]


def download_path(pitcher: int = VERLANDER, season: int = PAPER_SEASON) -> Path:
    return project.root() / "data" / "downloads" / f"pitches_{pitcher}_{season}.csv"


def download(pitcher: int, season: int, *, url: str = URL, timeout: float = 120) -> bytes:
    query = {
        "all": "true",
        "type": "details",
        "player_type": "pitcher",
        "pitchers_lookup[]": pitcher,
        "hfGT": "R|PO|",
        "game_date_gt": f"{season}-01-01",
        "game_date_lt": f"{season}-12-31",
        "min_pitches": 0,
        "min_results": 0,
    }
    address = f"{url}?{urlencode(query)}"
    try:
        with urlopen(address, timeout=timeout) as reply:
            return reply.read()
    except (OSError, HTTPException) as error:
        cause = "the reply was cut off" if isinstance(error, IncompleteRead) else error
        raise OSError(
            f"The download failed: {cause}. Try again, or save {address} from a browser "
            "and run `gofkit data FILE`."
        ) from None


def fastballs(export: bytes, pitcher: int | None = None, season: int | None = None) -> pd.DataFrame:
    """One pitcher's fastballs of one season, oldest first. Name either only if the export holds several."""
    table = _read(export)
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
    table = table.sort_values(["game_date", "at_bat_number", "pitch_number"])
    speeds = {"start_speed": table["release_speed"], "end_speed": end_speed(table).round(1)}
    return table[["game_date", "pitcher", "game_year"]].convert_dtypes().assign(**speeds)


def _read(export: bytes) -> pd.DataFrame:
    try:
        rows = [row for row in csv.reader(io.StringIO(export.decode("utf-8-sig"), ""), strict=True) if row]
    except (csv.Error, UnicodeDecodeError) as error:
        raise ValueError(f"The Savant data are cut off, or are not CSV in UTF-8: {error}.") from None
    if len(rows) < 2:
        raise ValueError("The Savant data hold no pitches. Check the pitcher and the season.")
    header, *body = rows
    if "error" in header:
        raise ValueError(f"Baseball Savant reports an error: {' '.join(body[0])[:200]}")
    if missing := [name for name in ["pitch_type", "game_date", "game_type", *NUMBERS] if name not in header]:
        raise ValueError(f"This is not Savant's comma-separated export: it has no column {missing[0]!r}.")
    if short := [number for number, row in enumerate(body, 2) if len(row) != len(header)]:
        raise ValueError(f"The Savant data are cut off or damaged at row {short[0]}.")
    table = pd.DataFrame(body, columns=header)
    table = table.loc[:, ~table.columns.duplicated()]
    numbers = {name: pd.to_numeric(table[name].mask(table[name].isin(["", "null"]))) for name in NUMBERS}
    return table.assign(game_date=pd.to_datetime(table["game_date"]), **numbers)


def end_speed(fit: pd.DataFrame) -> pd.Series:
    """Speed in mph at the front of the plate, from the constant-acceleration fit at 50 feet."""
    vy = -np.sqrt(fit["vy0"] ** 2 - 2 * fit["ay"] * (50 - 17 / 12))
    time = (vy - fit["vy0"]) / fit["ay"]
    vx, vz = fit["vx0"] + fit["ax"] * time, fit["vz0"] + fit["az"] * time
    return np.sqrt(vx**2 + vy**2 + vz**2) * 3600 / 5280


def save(pitches: pd.DataFrame) -> Path:
    path = download_path(pitches["pitcher"].iloc[0], pitches["game_year"].iloc[0])
    write(path, pitches.to_csv(index=False, lineterminator="\n"))
    return path
