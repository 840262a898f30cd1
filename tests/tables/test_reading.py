import io
import re
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.worksheet.formula import ArrayFormula

import gofkit as gk
from gofkit import tables
from gofkit.options import command_line

pytestmark = pytest.mark.filterwarnings("ignore::gofkit.tables.LayoutWarning")

CLEAN = pd.DataFrame(
    {
        "site": ["North, upper", "None", "None", "South", "South", "South"],
        "mass": [1204.5, 987.25, np.nan, 1500.0, -3.5, 0.125],
        "count": [3, 4, 5, 9, 12, 7],
    }
)
CSV = CLEAN.to_csv(index=False)
SEMICOLONS = CLEAN.to_csv(index=False, sep=";", decimal=",")
LENGTHS = [4.5, 3.25, 12.0, -1.5, 7.75, 6.5]
BARE = "4.5\n3.25\n12\n-1.5\n7.75\n6.5\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return gk.read_table(path, **options)

    return read


def workbook(rows, replace=(b"", b""), **cells):
    """As openpyxl saves it, but for one replacement in its XML."""
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place].value, book.active[place].number_format = value, "0.00"
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(*replace, source.read(name)))
    return changed.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        SEMICOLONS,
        CLEAN.to_csv(index=False, sep="\t", na_rep="NA"),
        CLEAN.to_csv(index=False, sep=" ", na_rep="n/a"),
        CLEAN.to_csv(index=False, decimal=",", quoting=1, na_rep="-"),
        "# " + CLEAN.to_csv(index=False, sep=" ", na_rep="nan"),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        "sep=;\n" + SEMICOLONS.replace(";", " ; "),
        "Field survey, 2024\nSamples:,6\n\n" + CSV,
        "Where,Measured,\n" + CSV,
        CSV.replace("count\n", "count\n,(g),-\n"),
        CSV.replace("\n", "\n\n") + ",,\n  \n",
        CSV.replace("\n", ",\n"),
        CSV + "Total,3688.375,40\nMean,737.675,6.67\nStd dev,699.0,3.4\n",
        CSV.replace("1204.5", '"1,204.5"').replace("-3.5", "−3.5"),
        SEMICOLONS.replace("1204,5", "1.204,5").replace("1500,0", "1\u00a0500"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, text):
    pd.testing.assert_frame_equal(read(text), CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        "length\n" + BARE,
        "Length, mm\n" + BARE,
        "length\n" + BARE.replace(".", ","),
        BARE.replace(".", ","),
        BARE.replace("4.5", "４．５"),
        "Survey\n\nlength\n" + BARE,
        "Lengths of six wings\nlength\n" + BARE,
        "# Exported: today\nlength\nmm\n" + BARE,
        "length\n" + BARE.replace("\n", " mm\n"),
        BARE.replace("\n", "  \n\n"),
    ],
)
def test_one_column_as_people_save_it_reads_as_the_clean_one(read, text):
    assert read(text).to_numpy().tolist() == [[length] for length in LENGTHS]


def test_random_tables_survive_every_mix_of_conventions(read):
    rng = np.random.default_rng(0)
    for _ in range(30):
        shape = rng.integers(6, 300), rng.integers(1, 5)
        values = rng.normal(0, 10.0 ** rng.integers(0, 5), shape).round(rng.integers(1, 5))
        values[rng.random(shape) < 0.1] = np.nan
        sep, decimal = [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")][rng.integers(5)]
        text = pd.DataFrame(values).add_prefix("x").to_csv(index=False, sep=sep, decimal=decimal, na_rep="NA")
        if rng.random() < 0.5 and shape[1] > 1:
            text = text.partition("\n")[2]
        title = ["", "Results\n\n"][rng.integers(2)]
        np.testing.assert_allclose(read(title + text), values, rtol=1e-15, err_msg=text[:200])


@pytest.mark.parametrize(
    ("content", "option", "settled", "first_row"),
    [
        ("1,5\n2,25\n3,5\n", "--decimal", {"decimal": ","}, [1.5]),
        ("1,5\n2,25\n3,5\n", "--sep", {"sep": ","}, [1, 5]),
        ("Length, mm\n1,5\n2,25\n", "--decimal", {"decimal": ","}, [1.5]),
        ("kg cm\n70 175\n82 181\n", "--sep space", {"sep": "space"}, [70, 175]),
        ('x\n"1,250"\n"2,500"\n', "--decimal", {"decimal": "."}, [1250]),
        ("x\ty\n1.250\t1\n987\t2\n", "--decimal", {"decimal": ","}, [1250, 1]),
        ("2019,2020\n1.5,2.5\n3.5,4.5\n", "--header", {"header": 1}, [1.5, 2.5]),
        ("0\n1.5\n3.5\n", "--header", {"header": 0}, [0]),
        ("Länge\n1.5\n2.5\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [1.5]),
        ("x\n1.5\n2.5\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, [1.5]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, option, settled, first_row):
    with command_line(), pytest.raises(ValueError, match=option):
        read(content)
    with pytest.raises(ValueError, match=f"{[*settled][0]}=") as refusal:
        read(content)
    assert "--" not in str(refusal.value)
    assert read(content, **settled).iloc[0].tolist() == first_row


@pytest.mark.parametrize(
    ("row", "word", "group"),
    [
        (2, "oops", "a,"),
        (2, "#DIV/0!", ""),
        (2, "<0.5", ""),
        (2, "ND", ""),
        (3, "oops", ""),
        (500, "oops", "a,"),
    ],
)
def test_a_stray_word_is_reported_with_its_row_and_stays(read, row, word, group):
    lines = ["length (mm)", *(f"{i}.5" for i in range(600))]
    lines[row - 1] = word
    text = "\n".join(group + line for line in lines)
    with pytest.warns(tables.StrayCellWarning, match=f"'{word}' in row {row}:"):
        assert read(text, row_numbers=True)["length (mm)"][row] == word
    assert read(text, missing=word)["length (mm)"].isna().sum() == 1


def test_a_mistyped_decimal_mark_is_not_read_as_thousands(read):
    with pytest.warns(tables.StrayCellWarning, match="'1,234' in row 8"):
        read("x\n" + BARE + "1,234\n")


def test_rows_are_numbered_as_in_the_file_and_what_is_left_out_is_warned_of(read):
    text = 'Title\n\nname,x\n"two\nlines",1.5\n\nb,-999\nc,2.5\nTotal,4\nSource: a survey\n'
    with pytest.warns(tables.LayoutWarning) as warned:
        table = read(text, row_numbers=True, missing="-999")
    assert table["x"].isna().to_dict() == {4: False, 6: True, 7: False}
    assert [note.partition(": ")[2] for note in table.attrs["notes"]] == ["row 1.", "1.", "row 9.", "row 8."]
    assert [str(each.message) for each in warned] == [f"data.csv: {note}" for note in table.attrs["notes"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n1.5,2\n3,5,4\n5.5,6\n", "row 3 has more cells"),
        ("a,b\n" + "1.5,2\n" * 300 + "1,5,2,5,1\n", "row 302 has more cells"),
        ('a,b\n1.5,2\n2.5,3\n3.5,4\n"4.5,5\n5.5,6\n', "quote opens in row 5"),
        (("1.5," * 2000 + "\n") * 3, "limit of 1,000"),
        (b"PK\x03\x04 cut off", "not a readable xlsx"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="past the limit"):
        read(CSV)


def test_a_workbook_is_read_from_the_sheet_and_the_place_that_hold_the_table(tmp_path):
    path = tmp_path / "book.xlsx"
    other = pd.DataFrame({"x": [1.234, 987, 2.345, 3.456, 4.567]})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["A survey"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        other.to_excel(book, sheet_name="Other", index=False)
    book = openpyxl.load_workbook(path)
    book["Data"]["A1"], book["Data"]["C5"] = "Survey", "1204.5"
    book.save(path)
    table = gk.read_table(path)
    pd.testing.assert_frame_equal(table, CLEAN)
    assert "'Other'" in table.attrs["notes"][0]
    assert gk.read_table(path, row_numbers=True).index[0] == 5
    pd.testing.assert_frame_equal(gk.read_table(path, sheet="Other"), other)
    with pytest.raises(ValueError, match="did you mean 'Data'"):
        gk.read_table(path, sheet="data ")


def test_real_files_give_the_numbers_that_pandas_reads(outside_data):
    paths = sorted(outside_data.glob("*.csv"))
    assert paths
    for path in paths:
        with warnings.catch_warnings(action="error"):
            ours = gk.read_table(path).select_dtypes("number")
        np.testing.assert_allclose(ours, pd.read_csv(path).select_dtypes("number"), rtol=1e-15)


# Synthetic.
BENCH = pd.DataFrame(
    {
        "load": [50.38, 48.95, 9.17, 45.12, 53.6, 152.29, 49.35, 51.55],
        "wear": [0.44, 3.11, 9.21, 17.67, 3.93, 5.53, 4.86, 5.75],
    }
)
ALIGNED = "".join(f"{load:13.2f}{wear:8.2f}\n" for load, wear in BENCH.to_numpy())
NAMES = "         load    wear\n"
SINGLE = BENCH.to_csv(sep=" ", index=False)
PROSE = (
    "Bench run 7\nWear, in mm, of 8 shafts; 2 variables\n\n  B0   0.25   0.23\n  Residual 12 4.5\n" * 4 + "\n"
)


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("Bench run 7\n\nData:    load    wear\n" + ALIGNED, 3),
        ("Data: load wear\n" + ALIGNED, 1),
        ("Data: " + SINGLE, 1),
        ("# load wear\n" + ALIGNED, 1),
        (PROSE + NAMES + ALIGNED, 22),
        (PROSE + SINGLE + "\nMeasured by the night shift.\n", 22),
        (PROSE + BENCH.to_csv(index=False), 22),
        (
            PROSE + NAMES + ALIGNED.replace("3.11", "3.11  cracked, see page 2").replace("5.53", "5.53 wet"),
            22,
        ),
        (SINGLE.replace("3.11", "3.11 cracked after 2 hours"), 1),
        (NAMES + ALIGNED.replace("\n", "  ok\n", 6), 1),
        (NAMES + "        -----    ----\n" + ALIGNED, 1),
        (NAMES + "          (N)    (mm)\n" + ALIGNED, 1),
        (NAMES + ALIGNED.replace(".", ","), 1),
        (NAMES + ALIGNED + "Total  460.41   50.50\n", 1),
        (BENCH.to_string(), 1),
        ("Data:\t" + BENCH.to_csv(sep="\t", index=False), 1),
        ("#," + BENCH.to_csv(index=False), 1),
        (BENCH.to_csv(sep="\t", index=False).replace("\t", "\t\t", 1), 1),
        (BENCH.to_csv(index=False).replace("wear", "wear,note"), 1),
        (
            "town load wear\n"
            + "".join(f"{'Oslo' if i % 7 else 'New York'} {a} {b}\n" for i, a, b in BENCH.itertuples()),
            1,
        ),
        ('"load" "wear"\n' + "".join(f'"{i + 1}" {a} {b}\n' for i, a, b in BENCH.itertuples()), 1),
        ('"load","wear"\n' + "".join(f'"s{i}",{a},{b}\n' for i, a, b in BENCH.itertuples()), 1),
        ("load\twear\n" + "".join(f"{9 - i}\t{a}\t{b}\n" for i, a, b in BENCH.itertuples()), 1),
    ],
    ids=range(23),
)
def test_each_column_is_read_under_its_own_name(read, text, header):
    for options in ({}, {"header": header}):
        pd.testing.assert_frame_equal(read(text, **options)[["load", "wear"]], BENCH)


@pytest.mark.filterwarnings("ignore::gofkit.tables.StrayCellWarning")
def test_rows_with_long_remarks_are_not_taken_for_prose(read):
    remarks = ["as the night shift had found it", *["see page 2 or 3"] * 6, "not at all as it should be"]
    table = BENCH.assign(remark=remarks)
    assert read(table.to_string(index=False), header=0)["column 1"].tolist() == BENCH["load"].tolist()


def test_a_line_with_a_number_under_the_names_is_not_left_out(read):
    with pytest.raises(ValueError, match="row 2 has"):
        read(SINGLE.replace("50.38 0.44", "lost 0.44 after two hours"))


def test_rs_row_names_are_not_a_column(read):
    table = read('"mass" "kind"\n"1" 48.1 "a b"\n"2" NA "c"\n"3" 51 NA\n"4" 47.5 "c"\n')
    assert table.astype(object).where(table.notna(), 0).to_dict("list") == {
        "mass": [48.1, 0, 51, 47.5],
        "kind": ["a b", "c", 0, "c"],
    }


def test_aligned_cells_may_be_blank_or_hold_a_space(read):
    table = BENCH.rename(columns={"load": "peak load"}).assign(town=["New York", "Oslo"] * 4)
    table.loc[2, "peak load"] = table.loc[5, "wear"] = np.nan
    for order in (["town", "peak load", "wear"], ["peak load", "wear", "town"]):
        pd.testing.assert_frame_equal(
            read(table[order].to_string(index=False, na_rep="", col_space=12)), table[order]
        )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SINGLE.replace("9.17 ", ""), {}, "row 4 has 1 of 2 cells"),
        (SINGLE.replace("9.17 ", "9 17 "), {}, "row 4 has 3 of 2 cells"),
        (BENCH.to_csv(sep=" ", index_label="id").replace(" wear", ""), {}, "row 2 has more cells"),
        ("peak " + SINGLE, {"header": 1}, "do not match the 2 columns"),
    ],
)
def test_cells_that_spaces_cannot_place_are_refused(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize("line", ["{x},{note}", "{note},{x}", "{x};{note};{x}", "a\t{x}\t{note}"])
@pytest.mark.parametrize("rows", [(100, 170), (2, 3), (250, 299), (5, 29_000)])
def test_lone_quotes_never_swallow_rows(read, line, rows):
    lines = [line.format(x=f"{i}.5", note='"' * (i in rows)) for i in range(2, max(rows) + 9)]
    with pytest.raises(ValueError, match=f"quote opens in row {rows[0]} "):
        read("\n".join([line.format(x="x", note="note"), *lines]))


def test_two_lone_quotes_in_one_row_do_not_shift_its_cells(read):
    with pytest.raises(ValueError, match="quote opens in row 3"):
        read('site,kind,x,y\na,b,1.5,2\n",",2.5,3\nc,d,3.5,4\n')


def test_a_note_may_hold_quotes_separators_and_lines(read):
    notes = ['5" pipe', '"', "12 High St,\nLondon, 90210", "two, or\nthree, lines", ",", "a\n2.5", "b", "c"]
    table = BENCH.assign(note=notes)
    pd.testing.assert_frame_equal(read(table.to_csv(index=False)), table)


@pytest.mark.parametrize(
    "summary",
    [
        ",460.41,50.5",
        "Total,460.4,",
        ",460.42,6.3125",
        ",57.55125,6.3125",
        "\n,460.41,50.5\n,57.55125,6.3125\n,40.909,5.2215",
        "Count,8,8\nMin,9.17,0.44\nAverage,57.6,6.3\nMedian,49.87,5.2\nSD,40.91,5.22\nMax,152.29,17.67",
    ],
)
def test_a_row_is_left_out_on_its_label_and_its_arithmetic_together(read, summary):
    text = BENCH.to_csv(index_label="id") + summary
    pd.testing.assert_frame_equal(read(text), BENCH.reset_index(names="id"))


def test_totals_above_and_between_the_rows_are_left_out(read):
    header, *rows = BENCH.assign(site=list("aaaabbbb")).to_csv(index=False).splitlines()
    a, b, total = "153.62,30.43,a Total", "306.79,20.07,b Total", "460.41,50.5,Grand Total"
    for lines in ([*rows[:4], a, *rows[4:], b, total], [total, *rows], ["460.41,50.5,", *rows]):
        pd.testing.assert_frame_equal(read("\n".join([header, *lines]))[["load", "wear"]], BENCH)


@pytest.mark.parametrize(
    ("text", "doubtful"),
    [
        ("x\n3\n5\n8\n9\n12\n14\n20\n31\n45\n147\n", 1),
        ("city,people\nA,900\nB,310\nC,205\nD,130\nE,95\nF,70\nG,52\nH,38\n", 1),
        ("x\n-9\n-12\n-10\n-8\n-11\n-50\n", 1),
        ("rating,votes\nPoor,12\nGood,31\nGreat,40\nAverage,25\n", 1),
        ("name,x\na,1.5\nb,2.5\nc,4.25\nTotal,9.9\n", 1),  # not their sum
        ("name,x\na,2\nb,5\nc,3\nd,1\ne,4\n,3\n", 1),  # the mean, or a row that lacks its name
        ("firm,x\nShell,5\nBP,3\nEni,2\nEsso,8\nTotal,4\n", 1),
        (BENCH.to_csv() + "Summe,460.41,50.5", 1),
        (BENCH.to_csv(index=False) + "460.41,50.5\n57.55125,6.3125\n40.909,5.2215", 3),
    ],
    ids=range(9),
)
@pytest.mark.filterwarnings("ignore::gofkit.tables.StrayCellWarning")
def test_a_row_with_only_the_label_or_the_arithmetic_is_for_the_user_to_settle(read, text, doubtful):
    with command_line(), pytest.raises(ValueError, match="--totals drop .* --totals keep"):
        read(text)
    rows = len(text.splitlines()) - 1
    assert (len(read(text, totals="keep")), len(read(text, totals="drop"))) == (rows, rows - doubtful)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("rating,x\naverage,1\ngood,2\naverage,1.5\n", 3),
        ("rating,x\nPoor,12\nFair,30\nAverage,21\nGood,9\n", 4),
        ("name,x\nAda,1\nBo,3\nMax,3\n", 3),
        ("x\n1.5\ninf\n2\n3\n9\n1\n12\n", 7),
        ("name,x\nAda,1\nBo,4\nMax,2\nTotal,7\n", 3),
        ("patient,test,x\n" + "".join(f"{i},Albumin,4.{i}\n{i},Total protein,7.{i}\n" for i in range(9)), 18),
        ("dose\n" + "".join(f"{0.1 * 2**i}\n" for i in range(14)), 14),
        ("dose\n" + "".join(f"{0.1 * 2**i}\n" for i in range(13, -1, -1)), 14),
    ],
    ids=range(8),
)
def test_observations_that_resemble_summaries_stay(read, text, rows):
    assert len(read(text)) == rows


def test_a_wide_table_is_read_without_a_warning(read):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (20, 120))).add_prefix("q")
    with warnings.catch_warnings(action="error"):
        pd.testing.assert_frame_equal(read(table.to_csv(index=False)), table)


def test_repeating_whole_numbers_keep_every_digit(read):
    assert read("t\n" + f"{2**60}\n{2**60 + 1}\n" * 5)["t"].tolist() == [2**60, 2**60 + 1] * 5


@pytest.mark.slow
def test_no_unlabelled_row_is_left_out_and_few_small_tables_are_refused(read):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(12):
        shape = rng.integers(6, 40), rng.integers(1, 6)
        samples = [rng.poisson(0.7, shape), rng.integers(1, 6, shape), rng.normal(size=shape).round(1)]
        for values in [*samples, rng.lognormal(0, 2, shape).round(2)]:
            try:
                assert len(read(pd.DataFrame(values).add_prefix("x").to_csv(index=False))) == len(values)
            except ValueError:
                refused += 1
    assert refused <= 1


ROWS = "12.93,22.6,57.2\n12.9,21.6,59.4\n12.72,19.3,54.9\n12.52,24.1,64.5\n"


@pytest.mark.parametrize(
    ("top", "sep", "header"),
    [
        ("#A,B,C\n#m/s,m/s,degC\n", " ", 1),
        ("A,B,C\nknots,knots,Kelvin\n", " ", 1),
        ("LOG,Shed,Daily\nA,B,C\nVolts,Deg C,%\nMin,Max,Avg\n", ",", 2),
        ("TOA5,Shed,CR1000,17,Daily\nA,B,C\nVolts,Kelvin,percent\n,Max,Avg\n", ",", 2),
        ("# annual peaks\n#\nA,B,C\n5s,10d,8s\n", "\t", 3),
        ('A,B,C\nHow far?,"How hot, in all?",How wet?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n', ",", 1),
        ("Operator,Smith,night\n\nA,B,C\n", ";", 3),
    ],
    ids=range(7),
)
def test_rows_of_text_between_the_names_and_the_data_are_left_out(read, top, sep, header):
    for options in ({}, {"header": header}):
        table = read((top + ROWS).replace(",", sep), **options)
        pd.testing.assert_frame_equal(table, pd.read_csv(io.StringIO("A,B,C\n" + ROWS)))


@pytest.mark.parametrize(
    "names", ["id,450,500,550", ",450,500,550", "gene,10,20,30", "gene,4,17,120", "gene,10.5,20.5,60.5"]
)
@pytest.mark.parametrize("label", ["{}", "s{}"])
def test_names_that_are_numbers_are_never_read_as_data(read, names, label):
    text = names + "".join(f"\n{label.format(i)},{row}" for i, row in enumerate(ROWS.split()))
    with command_line(), pytest.raises(ValueError, match="--header 1 .* --header 0"):
        read(text)
    assert list(read(text, header=1))[1:] == names.split(",")[1:]
    with warnings.catch_warnings(action="ignore"):
        assert len(read(text, header=0)) == 5


def test_a_first_row_that_resembles_the_data_is_kept_though_it_holds_no_number(read):
    with pytest.warns(tables.StrayCellWarning, match="'offline' in row 2"):
        assert len(read("day,x\n2024-05-01,offline\n2024-05-02,1.5\n2024-05-03,2.5\n2024-05-04,2\n")) == 4


def test_names_with_units_over_plain_numbers_are_names(read):
    table = read("subject,0 h,24 h\nA,1.5,2.5\nB,1.25,2\nC,3,4.5\n")
    assert list(table) == ["subject", "0 h", "24 h"] and len(table) == 3


@pytest.mark.parametrize(
    "cells", [["49%", "0.5", "51%", "47%"], ["49%", "0.5", "0.4", "0.3"], ["5 mg", "1 g", "7 mg", "9 mg"]]
)
def test_a_column_with_mixed_units_is_not_read_as_numbers(read, cells):
    with pytest.warns(tables.StrayCellWarning, match="same unit"):
        assert read("\n".join(["share", *cells]))["share"].tolist() == cells


@pytest.mark.parametrize(
    "text",
    [
        "Einwohner\n34.667\n8.120\n121.450\n",
        "Ort\tEinwohner\nA\t34.667\nB\t8.120\nC\t121.450\n",
        "Ort;Einwohner\nA;34.667\nB;38.120\nC;21.450\n",
        "Ort,Einwohner\nA,34.667\nB,8.120\nC,95\n",
        "Einwohner;Breite\n34.667;52.52\n8.120;48.1\n950;50.25\n",
    ],
)
@pytest.mark.filterwarnings("ignore::gofkit.tables.StrayCellWarning")
def test_a_point_that_may_group_thousands_is_for_the_user_to_settle(read, text):
    with pytest.raises(ValueError, match="decimal="):
        read(text)
    assert (read(text, decimal=",")["Einwohner"][0], read(text, decimal=".")["Einwohner"][0]) == (
        34667,
        34.667,
    )


def test_close_measurements_with_three_decimals_need_no_option(read):
    assert read("74.030\n74.002\n73.995\n").iloc[:, 0].tolist() == [74.03, 74.002, 73.995]


def test_another_programs_format_is_named(tmp_path):
    BENCH.to_stata(tmp_path / "bench.dta")
    (tmp_path / "bench.sav").write_bytes(b"$FL2@(#) IBM SPSS STATISTICS\x02\0\0\0")
    for name, program in [("bench.dta", "Stata"), ("bench.sav", "SPSS")]:
        with pytest.raises(ValueError, match=f"{program} file"):
            gk.read_table(tmp_path / name)


def test_labels_stay_as_written(read):
    lots = ["1.1", "1.10", "01", "1", "NA", None]
    table = read("Lot;x\n" + "".join(f"{lot or ''} ;2,5\n" for lot in lots), labels="lot")
    assert table["Lot"].fillna("none").tolist() == [lot or "none" for lot in lots]
    assert (table["x"] == 2.5).all()
    assert read("x,y,lot\n" + "1.5,2\n" * 5, labels="lot")["lot"].isna().all()
    book = workbook([["lot", "x"], *([lot, 1.234] for lot in ["1.10", 1.1, 1.234, "01", 1])])
    assert read(book, labels="lot")["lot"].tolist() == ["1.10", "1.1", "1.234", "01", "1"]


@pytest.mark.parametrize(
    "cells",
    [
        ["<0.5", "1.5", "≤ 0.5", "", ">100", ">=100", "100+"],
        ["<0,5", "1,5", "<= 0,5", "NA", "≥100", "> 100", ">100"],
        ["<0.5 mg/L", "1.5 mg/L", "<0.5", "-", ">100 mg/L", ">100", ">100"],
    ],
)
def test_limits_become_bounds(read, cells):
    with pytest.warns(tables.StrayCellWarning, match="censored"):
        table = read("site;lead\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert list(table.attrs["censored"]) == ["lead"] and not table.attrs["strays"]
    expected = [[-np.inf, 0.5], [1.5, 1.5], [-np.inf, 0.5], [np.nan, np.nan], *[[100, np.inf]] * 3]
    np.testing.assert_array_equal(tables.bounds(table["lead"]), expected)


def test_a_result_with_no_limit_is_reported_and_has_no_bounds(read):
    with pytest.warns(tables.StrayCellWarning, match="'ND' in row 3"):
        table = read("id,lead\n1,1.5\n2,ND\n3,<LOD\n4,ND\n5,ND\n", row_numbers=True)
    with pytest.raises(ValueError, match="'ND' in row 3"):
        tables.bounds(table["lead"])


SHEET = [list(BENCH), *BENCH.to_numpy().tolist()]
WITH_FORMULAS = [["load", "twice"], *([load, f"=2*A{i + 2}"] for i, load in enumerate(BENCH["load"]))]
NO_VALUE = rb"<v ?/>|<v></v>"


@pytest.mark.slow
def test_formatting_in_the_last_cell_makes_no_rows(read):
    pd.testing.assert_frame_equal(read(workbook(SHEET, XFD1048576=None)), BENCH)


def test_formulas_are_read_as_their_saved_values(read):
    assert read(workbook(WITH_FORMULAS, (NO_VALUE, b"<v>7.5</v>")))["twice"].tolist() == [7.5] * 8
    empty_text = workbook(WITH_FORMULAS, (rb'(<c r="B[2-9]")', rb'\1 t="str"'))
    assert read(empty_text)["twice"].isna().all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (workbook(WITH_FORMULAS), "formula in B2 has no saved value"),
        (workbook(WITH_FORMULAS, (NO_VALUE, b"<v>0</v>")), "formula in B2 has no saved value"),
        (workbook(SHEET, B4="=B3+1"), "formula in B4 has no saved value"),
        (workbook(SHEET, B4=ArrayFormula("B4", "=B3+1")), "formula in B4 has no saved value"),
        (workbook([]), "empty"),
        (workbook(SHEET, XFD9=1), "row 9 and column 16,384"),
        (workbook(SHEET, ALL60000=1), "reach row 60,000 and column 1,000"),
        (workbook(SHEET, (rb"<fill>.*?</fill>", b"<fill/>")), "invalid styles"),
        (
            workbook(
                SHEET,
                (rb"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"),
            ),
            "Strict",
        ),
    ],
    ids=range(9),
)
def test_a_workbook_that_cannot_be_read_is_refused_with_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_missing_file_says_where_it_was_looked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.csv").touch()
    with pytest.raises(
        FileNotFoundError,
        match=re.escape(f"{tmp_path} there is no file 'weight.csv': did you mean 'weights.csv'"),
    ):
        gk.read_table("weight.csv")
    with pytest.raises(FileNotFoundError, match=re.escape(f"in {tmp_path / 'data'} there is no file")):
        gk.read_table("data/weights.csv")


@pytest.mark.parametrize("title", ["Results of the study, 2020\n\n", "Yields, 1998, 2\n", "Run: A,7\n"])
def test_a_title_may_have_a_number_where_the_table_has_numbers(read, title):
    rows = "batch,yield\nA,1545\nA,1440\nB,1520\nB,1580\nC,1490\n"
    assert read(title + rows).equals(read(rows))


@pytest.mark.parametrize("names", ["name,score\n", ""])
def test_a_first_row_of_data_may_read_like_a_title(read, names):
    table = read(names + '"Smith, John",15\nLee,14\nKim,11\nDas,19\nOde,12\n')
    assert table.iloc[:, 1].tolist() == [15, 14, 11, 19, 12]


def test_a_coarse_value_beyond_the_others_is_no_mean(read):
    lengths = [4.2, 11.5, 7.3, 5.8, 6.4, 10, 11.2, 11.2, 5.2, 7, 16.5, 16.5]
    rows = pd.DataFrame({"length": lengths, "dose": [0.5] * 10 + [1.0] * 2})
    assert read(rows.to_csv(index=False)).equals(rows)
