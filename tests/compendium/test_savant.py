import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest

from gofkit.cli import main
from gofkit.compendium import datasets, savant

DARVISH = ["--pitcher", "506433", "--season", "2019"]
HEADER = "pitch_type,game_date,game_type,pitcher,game_year,at_bat_number,pitch_number,release_speed,"
HEADER += "vx0,vy0,vz0,ax,ay,az\n"


def made_up_export(*pitches):
    """A synthetic export from (pitch type, game type, pitcher, speed) rows."""
    lines = [
        f"{kind},2017-05-01,{game},{pitcher},2017,1,{number},{speed},5,-138,-6,-10,30,-12\n"
        for number, (kind, game, pitcher, speed) in enumerate(pitches)
    ]
    return (HEADER + "".join(lines)).encode()


def made_up_season(games=39, each=63, pitcher=434378):
    """A synthetic export of fastballs, newest first as Savant's are. Speeds rise through each game."""
    days = pd.date_range("2017-04-04", periods=games, freq="5D")
    lines = [
        f"{500 + game},FF,{day:%Y-%m-%d},R,{pitcher},2017,{pitch // 5 + 1},{pitch % 5 + 1},"
        f"{90 + pitch / 10},5,-138,-6,-10,30,-12\n"
        for game, day in enumerate(days)
        for pitch in range(each)
    ]
    return ("game_pk," + HEADER + "".join(reversed(lines))).encode()


GOOD = made_up_season()


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.query = parse_qs(urlsplit(self.path).query)
            site.agents.append(self.headers["User-Agent"])
            if site.status is None:
                self.rfile.read()  # say nothing until the client gives up
                return
            self.send_response(site.first_statuses.pop(0) if site.first_statuses else site.status)
            if site.length:
                self.send_header("Content-Length", str(site.length))
            self.end_headers()
            self.wfile.write(site.body)

        def log_message(self, *args):
            pass

    monkeypatch.setattr(savant, "PAUSES", (0.01, 0.01))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.status, site.length, site.body = 200, None, GOOD
        site.agents, site.first_statuses = [], []
        site.command = ["data", "--url", f"http://127.0.0.1:{site.server_port}/csv"]
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()


def test_the_default_request_is_verlander_in_2017(server, empty_project):
    assert datasets.pitches().source == datasets.SYNTHETIC
    assert main(server.command) == 0
    assert server.query["pitchers_lookup[]"] == ["434378"]
    assert server.query["game_date_gt"] == ["2017-01-01"] and server.query["hfGT"] == ["R|PO|"]
    assert server.agents == [f"gofkit/{version('gofkit')}"]
    pitches = datasets.pitches()
    assert pitches.is_2017
    assert pitches.start_speed.tolist() == [90 + pitch / 10 for pitch in range(63)] * 39
    assert pitches.game.tolist() == [500 + game for game in range(39) for _ in range(63)]
    assert pitches.order.tolist() == pitches.table["order"].tolist() == list(range(1, 39 * 63 + 1))

    pitches.table.sort_values("start_speed").to_csv(savant.download_path(), index=False)
    assert datasets.pitches().start_speed.tolist() == pitches.start_speed.tolist()


@pytest.mark.parametrize(
    ("statuses", "code", "requests"), [([503, 500], 0, 3), ([502] * 3, 1, 3), ([403], 1, 1), ([404], 1, 1)]
)
def test_only_a_servers_own_errors_are_retried(server, empty_project, statuses, code, requests):
    server.first_statuses = list(statuses)
    assert main(server.command) == code
    assert len(server.agents) == requests


@pytest.mark.parametrize("export", [{"games": 33, "each": 75}, {"each": 30}])
def test_part_of_a_season_is_not_labelled_the_season(server, empty_project, capsys, export):
    server.body = made_up_season(**export)
    assert main(server.command) == 0
    assert "not the paper's whole season" in capsys.readouterr().out
    assert datasets.pitches().source == datasets.SYNTHETIC
    [saved] = savant.download_path().parent.iterdir()
    assert not datasets.pitches(saved).is_2017 and "_partial" in datasets.pitches(saved).source


def test_a_season_as_large_as_the_public_copy_is_the_season(server, empty_project):
    server.body = made_up_season(each=61)
    assert main(server.command) == 0
    assert datasets.pitches().is_2017 and len(datasets.pitches().table) == 2379


def test_a_smaller_export_never_replaces_a_larger_one(empty_project):
    whole = savant.save(savant.fastballs(made_up_season(games=5, pitcher=1)))
    part = savant.save(savant.fastballs(made_up_season(games=2, pitcher=1)))
    assert part != whole and len(pd.read_csv(whole)) == 5 * 63


def test_pitches_saved_by_release_0_1_open_whole(empty_project):
    stored = savant.fastballs(GOOD)[["game_date", "pitcher", "game_year", "start_speed", "end_speed"]]
    savant.download_path().parent.mkdir()
    stored.to_csv(savant.download_path(), index=False)
    pitches = datasets.pitches()
    assert pitches.is_2017 and pitches.game.nunique() == 39 and pitches.order.iloc[-1] == len(stored)
    assert pitches.end_speed.tolist() == stored["end_speed"].tolist()
    assert pitches.start_speed.tolist() == stored["start_speed"].tolist()


def test_a_real_reply_is_saved_oldest_first_and_is_not_the_papers(server, empty_project, outside_data):
    server.body = (outside_data / "savant_reply.csv").read_bytes()
    assert main(server.command + DARVISH) == 0
    path = savant.download_path(506433, 2019)
    saved, raw = pd.read_csv(path), pd.read_csv(outside_data / "savant_reply.csv")
    assert saved["start_speed"].tolist() == raw.query("pitch_type == 'FF'")["release_speed"].tolist()[::-1]
    assert (saved["end_speed"] / saved["start_speed"]).between(0.88, 0.95).all()
    assert not datasets.pitches(path).is_2017
    assert datasets.pitches().source == datasets.SYNTHETIC

    downloaded = path.read_bytes()
    path.unlink()
    (empty_project / "saved.csv").write_bytes(b"\xef\xbb\xbf" + server.body.replace(b"\n", b"\r\n") + b"\r\n")
    assert main(["data", "saved.csv"]) == 0
    assert path.read_bytes() == downloaded


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 503}, "503"),
        ({"status": None}, "timed out"),
        ({"body": b'"error"\n"Query Timeout"'}, "Query Timeout"),
        ({"body": b""}, "no pitches"),
        ({"body": HEADER.encode()}, "no pitches"),
        ({"body": b"<html>\n<p>Down for maintenance</p>\n</html>"}, "not Savant's"),
        ({"body": GOOD[:-20]}, "cut off"),
        ({"body": GOOD + b'"F'}, "cut off"),
        ({"length": len(GOOD) + 100}, "cut off"),
        ({"body": made_up_export(("FF", "R", 1, 90))}, "nothing for pitcher 434378"),
        ({"body": made_up_export(("CU", "R", 434378, 80))}, "no timed four-seam"),
    ],
)
def test_a_bad_reply_is_named_and_leaves_earlier_data_alone(server, empty_project, capsys, reply, message):
    earlier = b"game_date,start_speed\n2017-04-04,94.0\n"
    savant.download_path().parent.mkdir()
    savant.download_path().write_bytes(earlier)
    vars(server).update(reply)
    assert main([*server.command, "--timeout", "0.2" if message == "timed out" else "30"]) == 1
    assert message in capsys.readouterr().err
    assert [path.read_bytes() for path in savant.download_path().parent.iterdir()] == [earlier]


def test_only_one_pitchers_official_fastballs_are_kept():
    export = made_up_export(("FF", "R", 1, 91), ("FF", "S", 1, 92), ("SL", "R", 1, 83), ("FF", "R", 2, 94))
    assert savant.fastballs(export, pitcher=1)["start_speed"].tolist() == [91]
    with pytest.raises(ValueError, match="--pitcher"):
        savant.fastballs(export)


def test_end_speed_matches_mlbs_own(outside_data):
    pitches = pd.read_csv(outside_data / "pitch_kinematics.csv")
    assert (savant.end_speed(pitches) - pitches["end_speed"]).abs().max() < 0.06


def test_an_export_with_as_many_rows_as_savants_limit_is_partial(server, empty_project, monkeypatch):
    monkeypatch.setattr(savant, "ROW_CAPS", (39 * 64,))
    server.body = made_up_season(each=64)
    assert main(server.command) == 0
    assert [path.stem[-8:] for path in savant.download_path().parent.iterdir()] == ["_partial"]
