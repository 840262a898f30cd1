"""What crosses between the tests' process and the student's, and what does not."""

import copy
import datetime
import json
import socket
import threading
from collections import Counter, namedtuple
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from gofkit.course.running import plain
from gofkit.course.running.examiner import LinkToStudent, new_baseline
from gofkit.course.running.kernel import LinkToTests
from gofkit.course.running.link import Broken

TABLE = pd.DataFrame(
    {
        "number": [1.5, np.nan],
        "count": pd.array([1, None], "Int64"),
        "text": ["a", None],
        "mixed": pd.Series(["a", (1, 2)], dtype=object),
        "grade": pd.Categorical(["b", "a"], ["b", "a"], ordered=True),
        "bin": pd.cut([1, 9], 2),
        "when": pd.to_datetime(["2020-03-01", None]).tz_localize("Europe/Oslo"),
        "month": pd.period_range("2020-01", periods=2, freq="M"),
        "lag": pd.to_timedelta([1, 2], "h"),
    }
)
VALUES = [
    [None, True, -0.0, float("inf"), 7**3000, 1j, "é\ud800", b"\0", Fraction(1, 3), Decimal("0.10")],
    {(1, 2): {3}, "range": range(1, 9, 2), "counts": Counter("aab"), "day": datetime.date(2020, 1, 2)},
    [np.float32(0.1), np.int8(3), np.True_, np.str_("a"), np.datetime64("2020-01"), np.dtype("f4")],
    [
        np.arange(6).reshape(2, 3).T,
        np.array(1.5),
        np.zeros((0, 2)),
        np.array(["a", "bc"]),
        np.ma.array([1], mask=1),
    ],
    [np.array([[1, "a"], [None, 2]], object), np.array([(1, 2.0)], [("a", "i4"), ("b", "f8")])],
    [pd.Timestamp("2020-01-01 03:00"), pd.NA, pd.NaT, pd.Index([1, 2], name="k")],
]
TABLES = [
    TABLE,
    TABLE.set_index(["grade", "number"]),
    TABLE.set_index("bin").iloc[:0],
    TABLE[["number", "number"]].set_axis([0, 0]),
    TABLE.groupby("grade", observed=True)[["number"]].agg(["min", "max"]),
    pd.DataFrame({"a": [1, 2]}, pd.date_range("2020", periods=2)),
    pd.DataFrame(),
]


def copied(value):
    return plain.decode(json.loads(json.dumps(plain.encode(value, None))), None)


@pytest.mark.parametrize("value", VALUES)
def test_plain_data_is_copied_exactly(value):
    assert repr(copied(value)) == repr(value)


@pytest.mark.parametrize("table", TABLES)
def test_pandas_objects_are_copied_exactly(table):
    pd.testing.assert_frame_equal(copied(table), table, check_index_type=True, check_column_type=True)
    for _, column in table.items():
        pd.testing.assert_series_equal(copied(column), column)


def test_bytes_are_never_read_as_objects():
    with pytest.raises(ValueError, match="OBJECT"):
        plain.decode(["ndarray", ["tuple", 1], ["bytes", "AAAAAAAAAAA="], ["dtype", "O"]], None)


@pytest.fixture
def link():
    """The tests' end, with the student's in a thread. `link.get(value)` gives what a test would see."""
    quiet = SimpleNamespace(changes=dict, apply=lambda: None)
    ours, theirs = socket.socketpair()
    link, student, shelf = LinkToStudent(ours, quiet, new_baseline()), LinkToTests(theirs, quiet), []
    student.operations["take"] = shelf.pop
    link.get, link.student = lambda value: shelf.append(value) or link.ask("take"), student

    def serve():
        with suppress(Broken):
            while True:
                student.answer(**student.receive())

    thread = threading.Thread(target=serve)
    thread.start()
    yield link
    ours.shutdown(socket.SHUT_RDWR)
    thread.join()
    for end in (link.incoming, student.incoming, ours, theirs):
        end.close()


class Anything:
    __eq__ = __le__ = __lt__ = __contains__ = __bool__ = equals = lambda *args: True
    __sub__ = __rsub__ = lambda *args: 0
    __array_interface__ = {"shape": (1,), "typestr": "<f8", "data": (8, True), "version": 3}


@pytest.mark.parametrize(
    "check",
    ["a == 5", "5 == a", "[a] == [5]", "a", "not a", "a < 5", "abs(a - 5) < 1", "abs(5 - a) < 1", "5 in a"]
    + ["a.equals(TABLE)", "np.allclose(a, 5)", "np.array_equal(a, [5])", "a == pytest.approx(5)"],
)
def test_an_object_cannot_vouch_for_itself(link, check):
    names = globals() | {"a": link.get(Anything())}
    with pytest.raises((AssertionError, TypeError, AttributeError)):
        exec(f"assert {check}", names)


def test_where_equality_is_tested_an_object_equal_to_everything_is_equal_to_nothing(link):
    link.baseline["allowed"][" __eq__"] = True
    assert link.get(SimpleNamespace(a=1)) == link.get(SimpleNamespace(a=1))
    assert not link.get(Anything()) == link.get(Anything())  # noqa: SIM201


def test_an_object_is_compared_as_the_data_that_it_amounts_to(link):
    liar = type("Liar", (float,), {"__eq__": lambda *args: True})
    pair = link.get(namedtuple("Pair", "low high")(1, 2))
    assert pair == (1, 2) and pair.high == 2 and isinstance(pair, tuple)
    assert link.get({1: 2}.keys()) == {1} and 10 - link.get(liar(3)) == 7 and link.get(liar(3)) != 4


@pytest.mark.parametrize(
    "peek",
    [
        lambda student, f, g: f.__globals__,
        lambda student, f, g: f.__defaults__,
        lambda student, f, g: g.gi_frame,
        lambda student, f, g: type(f).__subclasses__(f),
        lambda student, f, g: student.ask("getattr", "{0.__defaults__}", "format")(f),
        lambda student, f, g: student.ask("call", type(g)),
    ],
)
def test_a_callback_leads_to_no_secret(link, peek):
    spy = link.get(lambda f, g: peek(link.student, f, g))
    with pytest.raises((AttributeError, TypeError, KeyError)):
        spy(lambda secret=42: 0, (i for i in range(3)))


def test_a_callback_can_be_fitted(link):
    fit = link.get(lambda f: optimize.curve_fit(f, [0, 1, 2.0], [1, 3, 5.1])[0])
    assert np.allclose(fit(lambda x, a, b: a + b * x), [1, 2], atol=0.1)


def test_a_function_cannot_cut_the_cases_short_or_rig_the_generator(link):
    with pytest.raises(RuntimeError):
        all(map(link.get(lambda case: next(iter(()))), [1, 2]))

    def rig(rng):
        rng.bit_generator.state |= {"state": {"state": 0, "inc": 0}}

    rng = np.random.default_rng(0)
    link.get(rig)(rng)
    assert rng.random() == np.random.default_rng(0).random()


def test_a_deep_copy_of_a_handle_is_a_copy_of_its_object(link):
    original = link.get(SimpleNamespace(level=1))
    twin = copy.deepcopy(original)
    original.level = 2
    assert twin.level == 1
