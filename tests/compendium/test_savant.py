import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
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


GOOD = made_up_export(("FF", "R", 434378, 95.1), ("FF", "W", 434378, 96.2))


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.query = parse_qs(urlsplit(self.path).query)
            if site.status is None:
                self.rfile.read()  # say nothing until the client gives up
                return
            self.send_response(site.status)
            if site.length:
                self.send_header("Content-Length", str(site.length))
            self.end_headers()
            self.wfile.write(site.body)

        def log_message(self, *args):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.status, site.length, site.body = 200, None, GOOD
        site.command = ["data", "--url", f"http://127.0.0.1:{site.server_port}/csv"]
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()


def test_the_default_request_is_verlander_in_2017(server, empty_project):
    assert datasets.pitches().source == datasets.SYNTHETIC
    assert main(server.command) == 0
    assert server.query["pitchers_lookup[]"] == ["434378"]
    assert server.query["game_date_gt"] == ["2017-01-01"] and server.query["hfGT"] == ["R|PO|"]
    assert datasets.pitches().is_2017
    assert datasets.pitches().start_speed.tolist() == [95.1, 96.2]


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
    assert main(server.command) == 0
    earlier = savant.download_path().read_bytes()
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


def test_the_stand_in_has_the_published_shape_and_says_what_it_is():
    pitches = datasets.stand_in()
    start = pitches.start_speed
    assert (len(start), start.mean(), start.std()) == pytest.approx((2432, 95.34992, 1.361738), abs=0.003)
    assert start.skew() < -0.2 and start.equals(start.round(1))
    assert (pitches.end_speed / start).mean() == pytest.approx(0.92, abs=0.001)
    assert "SYNTHETIC" in pitches.source and not pitches.is_2017
