import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import gofkit as gk
from gofkit.checking import check, holm
from gofkit.checking.selection import point_out_frequencies, skipped_columns
from gofkit.cli import main


@pytest.fixture
def table():
    """Synthetic."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "site": ["north", "south"] * 60,
            "length": rng.normal(50, 4, 120).round(1),
            "wait": rng.exponential(9, 120).round(2),
            "year": 2024,
            "id": range(120),
        }
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(table, *options):
        (tmp_path / "data.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
        return main(["check", "data.csv", *options]), *capsys.readouterr()

    return run


def test_each_numeric_column_gets_the_librarys_result_every_time(run, table):
    table.loc[3, "length"] = np.nan
    status, out, err = run(table, "--json")
    length, wait = json.loads(out)
    assert status == 0 and all(f": {name}." in err for name in ("site", "year", "id"))
    assert (length["column"], length["n"], length["n_missing"]) == ("length", 119, 1)
    assert length["pvalue"] == gk.assess(table["length"], rng=0).pvalue
    assert wait["adjusted_pvalue"] == 2 * wait["pvalue"] and wait["findings"][0]["text"]
    assert run(table, "--json")[1] == out != run(table, "--json", "--seed", "1")[1]
    assert run(table.to_csv(index=False, sep=";", decimal=","), "--json")[1] == out


def test_groups_are_assessed_apart_and_none_is_lost(run, table):
    table.loc[:1, "site"] = None
    status, out, err = run(table, "--by", "Site", "--column", "wait", "--dist", "expon", "--json")
    missing, north, south = json.loads(out)
    assert status == 1 and "site = (missing)" in err and "too few" in missing["error"]
    assert (missing["pvalue"], missing["n"] + north["n"] + south["n"]) == (None, 120)
    assert south["pvalue"] == gk.assess(table.query("site == 'south'")["wait"], dist="expon", rng=0).pvalue


def test_a_stray_word_is_named_with_its_row_and_spares_the_other_columns(run, table):
    table = table.astype({"wait": object})
    table.loc[40, "wait"] = "lost"
    status, out, err = run(table)
    assert status == 1 and "'lost' in row 42" in err and err.count("\n") == 1
    assert "p = " in out and "not assessed" in out
    assert run(table, "--joint")[:2] == (1, "")
    assert run(table, "--column", "length")[0] == 0
    status, out, _ = run(table, "--missing", "lost", "--json")
    assert status == 0 and json.loads(out)[1]["n_missing"] == 1


@pytest.mark.parametrize("options", [["--column", "length"], ["--joint"]])
def test_an_outliers_row_is_its_line_in_the_file(run, table, options):
    table = table.assign(wait=np.random.default_rng(1).normal(size=120))
    table.loc[70, "length"] = 505.5
    text = "Survey\n\n" + table.to_csv(index=False).replace("\n", "\n\n", 3)
    (result,) = json.loads(run(text, "--json", *options)[1])
    (row,) = result["outlier_rows"]
    assert "505.5" in text.splitlines()[row - 1]


def test_joint_includes_the_bayesian_test(run, outside_data):
    text = (outside_data / "lumber_stiffness.csv").read_text()
    (result,) = json.loads(run(text, "--joint", "--json")[1])
    boards = pd.read_csv(outside_data / "lumber_stiffness.csv")
    assert result["relative_belief"]["ratio"] == gk.relative_belief_test(boards, rng=0).ratio
    assert result["outlier_rows"][0] == 1 + 16


def test_holm_matches_r():
    # p.adjust(c(0.04, 0.001, 0.03, 0.6, 0.03), "holm")
    assert holm([0.04, 0.001, 0.03, 0.6, 0.03]) == [0.12, 0.005, 0.12, 0.6, 0.12]


def test_one_bad_group_among_many_can_still_be_found():
    table = pd.DataFrame({"x": np.random.default_rng(2).normal(size=60 * 20), "g": np.arange(1200) // 20})
    table.loc[0, "x"] = 40
    verdicts = check(table, by="g").summary["verdict"]
    assert verdicts[verdicts == "departs"].index.tolist() == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--column", "lenght"], "did you mean 'length'"),
        (["--column", "site"], "not numbers"),
        (["--by", "wait", "--column", "wait"], "both"),
        (["--dist", "nrom"], "nrom"),
        (["--joint", "--column", "wait"], "at least two"),
        (["--joint", "--dist", "gamma"], "multivariate normal"),
        (["--family", "poisson"], "goes with --formula"),
        (["--formula", "wait ~ length", "--dist", "gamma"], "--family"),
        (["--formula", "wait ~ lenght"], "did you mean 'length'"),
        (["--counts", "length", "--column", "wait"], "whole numbers"),
        (["--counts", "id"], "--column"),
        (["--event", "site=east", "--column", "wait"], "never holds 'east'"),
        (["--bounds", "length", "wait"], "above the upper"),
        (["--known", "loc"], "loc=0"),
        (["--simulations", "999999999"], "200,000"),
        (["--seed", "-1"], "seed"),
        (["--encoding", "none"], "encoding"),
        (["--report", "data.csv"], ".html"),
    ],
)
def test_a_mistake_is_one_line(run, table, options, message):
    status, out, err = run(table, *options)
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err


def test_too_many_groups_are_refused():
    with pytest.raises(ValueError, match="limit of 2,000"):
        check(pd.DataFrame({"x": np.arange(3000.0), "id": range(3000)}), by="id")


@pytest.mark.parametrize("options", [["--column", "<script>$x^$"], ["--joint"]])
def test_the_report_stands_alone_keeps_names_as_text_and_can_be_repeated(run, table, tmp_path, options):
    table = table.rename(columns={"wait": "<script>$x^$"})
    _, out, _ = run(table, "--report", "out/report.html", *options)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;$x^$" in page and str(tmp_path) not in page
    links = re.findall(r'(?:src|href)="([^"]{1,20})', page)
    assert len(links) == 3 and all(link.startswith("data:image/png") for link in links)
    assert re.search(r"  (1\. .*)", out)[1] in unescape(page)
    command = shlex.split(unescape(re.search("<code>(.*)</code>", page)[1]))
    assert run(table, *command[3:])[1] == out


def test_a_plain_check_loads_no_slow_library(table, tmp_path):
    table.to_csv(tmp_path / "data.csv", index=False)
    code = "import sys, gofkit.cli; assert not gofkit.cli.main(['check', 'data.csv']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"scipy.stats", "matplotlib", "numba", "openpyxl", "jinja2"} & set(loaded)


@pytest.mark.parametrize("lots", [["1.1", "1.10"], ["01", "1"], ["1e3", "1000"]])
def test_labels_that_are_one_number_are_never_merged(run, table, lots):
    _, out, _ = run(table.assign(lot=lots * 60), "--by", "lot", "--column", "length", "--json")
    assert [(each["group"]["lot"], each["n"]) for each in json.loads(out)] == [(lot, 60) for lot in lots]
    with pytest.raises(ValueError, match="labels='lot'"):
        check(gk.read_table("data.csv"), by="lot")


def test_a_label_written_once_above_its_rows_is_carried_down(table):
    table["site"] = ["north", *[None] * 49, "south", *[None] * 69]
    checked = check(table, by="site", columns="length")
    assert checked.summary[["group", "n"]].to_numpy().tolist() == [["north", 50], ["south", 70]]
    assert "carried down" in checked.notes[0]


@pytest.mark.parametrize(("columns", "fewest"), [(1, 19), (6, 119)])
def test_simulations_too_few_to_reject_are_called_that(run, columns, fewest):
    table = pd.DataFrame(np.random.default_rng(0).lognormal(0, 1.5, (60, columns))).add_prefix(
        "x"
    )  # synthetic
    _, out, _ = run(table, "--simulations", str(fewest - 1))
    assert "can't reject" in out and re.search(rf"takes (at least )?{fewest}\b", out)
    _, out, err = run(table, "--simulations", str(fewest - 1), "--json")
    assert {each["verdict"] for each in json.loads(out)} == {"too few simulations"} and "can't reject" in err
    assert set(check(table, simulations=fewest).summary["verdict"]) == {"departs"}


def only(run, table, *options):
    status, out, err = run(table, "--json", "--simulations", "99", *options)
    assert status == 0, err
    (record,) = json.loads(out)
    return record


def estimates(record):
    return {each["parameter"]: each["estimate"] for each in record["estimates"]}


def test_limits_an_event_column_and_two_bounds_are_the_same_censored_data(run):
    life = 50 * np.random.default_rng(0).weibull(1.5, 80)  # synthetic
    seen, hours = life < 70, np.minimum(life, 70).round(3)
    shape, _, scale = stats.weibull_min.fit(stats.CensoredData.right_censored(hours, ~seen), floc=0)
    files = {
        (): {"hours": np.where(seen, hours.astype(str), ">70")},
        ("--event", "failed"): {"hours": hours, "failed": seen},
        ("--event", "status=2"): {"hours": hours, "status": 1 + seen},
        ("--event", "end=broke"): {"hours": hours, "end": np.where(seen, "Broke", "running")},
        ("--bounds", "from", "to"): {"from": hours, "to": np.where(seen, hours, np.nan)},
    }
    for options, columns in files.items():
        text = pd.DataFrame(columns).to_csv(index=False) + "NA" + ",NA" * (len(columns) - 1) + "\n"
        record = only(run, text, "--dist", "weibull_min", *options)
        assert estimates(record) == pytest.approx({"c": shape, "scale": scale}, rel=1e-3)
        assert (record["n"], record["n_missing"]) == (80, 1)
        assert f"{(~seen).sum()} right-censored" in record["recording"]
    status, _, err = run(pd.DataFrame(files["--event", "status=2"]), "--event", "status")
    assert status == 1 and "--event status=VALUE" in err


TALLY = "faults,days\n0,27\n1,54\n2,54\n3,36\n4,18\n"  # synthetic


def test_a_tally_is_pointed_out_and_then_counted(run):
    text = TALLY + "5,7\n6,3\n7,1\n"
    status, out, err = run(text)
    assert (status, out) == (1, "") and "--counts days" in err
    record = only(run, text, "--counts", "days", "--dist", "poisson")
    assert (record["column"], record["n"], estimates(record)) == ("faults", 200, {"mu": pytest.approx(2.01)})
    assert only(run, text, "--column", "days")["n"] == 8


@pytest.mark.parametrize("last", ["5+", ">4", ">=5"])
def test_a_tallys_open_class_holds_the_counts_that_it_names(run, last):
    def misfit(mu):
        return -stats.poisson.logpmf(range(5), mu) @ [27, 54, 54, 36, 18] - 11 * stats.poisson.logsf(4, mu)

    record = only(run, f"{TALLY}{last},11\n", "--counts", "days", "--dist", "poisson")
    assert estimates(record)["mu"] == pytest.approx(optimize.fminbound(misfit, 1, 3), rel=1e-3)


def frequency_advice(values, counts, names=("x", "y")):
    notes = []
    try:
        point_out_frequencies(pd.DataFrame(dict(zip(names, (values, counts), strict=True))), (), notes)
    except ValueError:
        return "refused"
    return "note" if notes else None


@pytest.mark.parametrize("counts", [[109, 65, 22, 3, 1], [229, 211, 93, 35, 7, 1], [2, 9, 40, 22, 9, 9, 2]])
def test_a_frequency_table_with_one_peak_is_refused(counts):
    assert frequency_advice(range(len(counts)), counts) == "refused"
    assert frequency_advice(range(len(counts)), counts, ("year", "y")) is None


def test_other_tables_that_may_hold_frequencies_get_a_note_unless_their_names_settle_it():
    values, counts = np.unique(np.random.default_rng(0).normal(170, 7, 300).round(), return_counts=True)
    assert frequency_advice(values, counts) == "note"
    assert frequency_advice(values, counts, ("height", "Freq")) == "refused"
    assert (
        frequency_advice([3, 1, 2, 7], [9, 6, 2, 1], ("height", "count")) == "refused"
    )  # pandas' value_counts
    assert frequency_advice(values.repeat(2), counts.repeat(2)) is None


def test_advice_from_python_names_keywords_and_no_flags(table):
    repeated = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60).repeat(6)})
    advice = [repr(check(repeated, simulations=99))]
    tally = pd.DataFrame({"value": range(5), "frequency": [9, 7, 5, 2, 1]})
    for data, options in [(tally, {}), (table, {"event": "site"}), (table, {"family": "poisson"})]:
        with pytest.raises(ValueError) as refusal:
            check(data, **options)
        advice.append(str(refusal.value))
    wanted = ["dependence=None", "counts='frequency'", "event=('site', 'VALUE')", "formula="]
    assert all(keyword in text and "--" not in text for keyword, text in zip(wanted, advice, strict=True))


def test_dates_and_counters_are_skipped_and_sorted_measurements_are_not():
    rng, days = np.random.default_rng(0), pd.date_range("2020-11-01", periods=96, freq="9D")
    labels = {
        "Year": days.year,
        "month": days.month,
        "when": days.strftime("%Y%m%d").astype(int),
        "t": 1990 + np.arange(96) / 12,
        "trial": np.arange(96) % 8,
        "SampleID": rng.integers(1, 9, 96).cumsum(),
    }
    measured = {
        "time": np.sort(rng.exponential(90, 96).round()),
        "no of eggs": np.sort(rng.poisson(4, 96)),
        "rain per day": np.sort(rng.poisson(9, 96)),
        "price index": np.sort(rng.normal(100, 5, 96)),
    }
    assert list(skipped_columns(pd.DataFrame(labels | measured), ())) == list(labels)


def test_the_option_that_an_unsettled_verdict_names_gives_the_other_pvalue(run):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60).repeat(6)})  # synthetic
    record = only(run, table)
    assert (record["verdict"], record["unsettled"]) == ("unsettled", True)
    flags = re.findall(r"--independent|--resolution \d", record["unsettled_text"])
    settled = only(run, table, *" ".join(flags).split())
    assert (settled["verdict"], settled["dependence"]) == ("departs", None)
    assert f"p = {settled['pvalue']:.3g} if" in record["unsettled_text"]


def test_the_next_step_is_a_flag_in_every_output_and_following_it_helps(run, table, tmp_path):
    record = only(run, table[["wait"]], "--report", "report.html")
    assert record["next_step"] in run(table[["wait"]], "--simulations", "99")[1]
    assert record["next_step"] in unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    flag = re.search(r"--dist \w+", record["next_step"])[0]
    assert only(run, table[["wait"]], *flag.split())["distance"] < record["distance"]


def test_every_columns_cause_is_given_when_none_can_be_assessed(run):
    status, _, err = run("a,b\n1.5,2\nlost,3\n2.5,torn\n3.5,7\n4.5,1\n0.5,8\n")
    assert status == 1 and "'lost' in row 3" in err and "'torn' in row 4" in err


def test_an_unnamed_index_is_no_measurement(run, table):
    assert only(run, table[["length"]].sample(50, random_state=0).to_csv())["column"] == "length"


def test_groups_get_the_librarys_allowance_and_both_pvalues(run):
    rng, batch = np.random.default_rng(0), np.arange(600) % 6
    table = pd.DataFrame({"x": rng.normal(size=600) + 5 * rng.normal(size=6)[batch], "batch": batch})
    record = only(run, table, "--groups", "batch")
    result = gk.assess(table["x"], groups=batch, simulations=99, rng=0)
    assert (record["pvalue"], record["pvalue_independent"]) == (result.pvalue, 0.01)
    assert record["dependence"]["kind"] == "groups"


def test_truncation_reaches_the_model(run):
    x = 5 + np.random.default_rng(0).exponential(2, 200)  # synthetic; the exponential has no memory
    record = only(run, pd.DataFrame({"x": x}), "--dist", "expon", "--truncated-below", "5")
    assert estimates(record)["scale"] == pytest.approx(x.mean() - 5, rel=1e-3)


@pytest.mark.slow
def test_a_formula_is_assessed_and_the_files_names_are_never_evaluated(run, tmp_path):
    rng = np.random.default_rng(0)
    dose, lot = rng.random(150), np.array(["1.1", "1.10"] * 75)
    table = pd.DataFrame({"y": rng.poisson(np.exp(1 + dose) * rng.gamma(1, size=150)), "dose (mg)": dose})
    table = table.assign(lot=lot, **{"open('touched', 'w')": dose})
    options = ["--formula", "y ~ `dose (mg)` + C(lot)", "--family", "poisson"]
    record = only(run, table, *options, "--report", "report.html")
    assert record["verdict"] == "departs" and len(record["estimates"]) == 3
    assert "Standard error" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "touched").exists()
    for cell in ("lost", "<0.1"):  # Either would turn the dose into a factor.
        spoiled = table.astype({"dose (mg)": object})
        spoiled.loc[20, "dose (mg)"] = cell
        status, _, err = run(spoiled, *options)
        assert status == 1 and f"{cell!r} in row 22" in err


def test_evidence_for_the_radii_beside_a_rejection_is_explained():
    rows = np.random.default_rng(0).normal(size=(200, 2))
    rows[:, 0] = abs(rows[:, 0]) * np.sign(rows[:, 1])  # normal margins and radii, in two quadrants
    (entry,) = check(pd.DataFrame(rows), joint=True, simulations=99).entries
    assert entry.verdict == "departs" and entry.belief.ratio > 1
    assert "The rejection stands" in " ".join(entry.lines)


def test_at_most_three_findings_are_printed(table):
    (entry,) = check(table, columns="wait").entries
    many = pd.concat([entry.result.findings] * 4, ignore_index=True)
    many = many.assign(
        kind="hump", low=2.0 * many.index, high=2.0 * many.index + 1, text=many.index.astype(str)
    )
    entry = replace(entry, result=replace(entry.result, findings=many))
    assert sum(bool(re.match(r"\d\. ", line)) for line in entry.lines) == 3
    assert len(entry.record()["findings"]) == len(many)


def test_the_commands_advice_names_only_its_own_flags(run, table):
    rng = np.random.default_rng(0)  # synthetic: six batches, one after another
    batches = pd.DataFrame({"x": rng.normal(size=600) + np.repeat(5 * rng.normal(size=6), 100)})
    grouped = batches.assign(batch=np.arange(600) // 100)
    said = run(batches)[1] + run(grouped, "--groups", "batch")[1]
    said += run(table.assign(wait=table["id"] % 7), "--column", "wait", "--dist", "binom")[2]
    assert all(flag in said for flag in ("--independent", "--groups", "--known n=12"))
    assert not re.search(r"(dependence|groups|known)=", said)


def test_the_conclusion_counts_each_verdict(table):
    conclusion = check(table, columns=["length", "wait", "site"], simulations=99).conclusion
    assert all(f"{each} (1)" in conclusion for each in ("no departure found", "departs", "not assessed"))


@pytest.mark.parametrize("cell", ["lost", "5+"])
def test_a_frequency_that_is_no_number_is_refused(run, cell):
    status, out, err = run(f"{TALLY}5,{cell}\n", "--counts", "days", "--dist", "poisson")
    assert (status, out) == (1, "") and "row 7" in err
