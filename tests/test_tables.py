import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gofkit as gk
from gofkit import tables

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
        CSV + "Total,3688.375,40\nMean,737.675,6.67\nStd dev,690.1,3.4\n",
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
    for _ in range(60):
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
    with pytest.raises(ValueError, match=option):
        read(content)
    assert read(content, **settled).iloc[0].tolist() == first_row


@pytest.mark.parametrize("row", [2, 3, 500])
@pytest.mark.parametrize("word", ["oops", "#DIV/0!", "<0.5"])
@pytest.mark.parametrize("group", ["", "a,"])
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


def test_rows_are_numbered_as_in_the_file_and_what_is_left_out_is_said(read):
    table = read('Title\n\nname,x\n"two\nlines",1.5\n\nb,-999\nTotal,4\n', row_numbers=True, missing="-999")
    assert table["x"].isna().to_dict() == {4: False, 6: True}
    assert [note.partition(": ")[2] for note in table.attrs["notes"]] == ["row 1.", "row 7 (Total).", "1."]


def test_a_category_named_like_a_summary_stays(read):
    assert len(read("rating,x\naverage,1\ngood,2\naverage,3\n")) == 3
    assert len(read("name,x\nAda,1\nBo,2\nMax,3\n")) == 3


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
