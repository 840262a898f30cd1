"""Plain data as JSON and back: numbers, text, containers, arrays and pandas objects. Nothing is pickled.

A value is written as the name of its form, followed by its parts. Reading calls only the constructors listed
here, so whoever wrote the JSON cannot make the reader run code.
"""

import base64
import datetime
import functools
import json
import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Form(NamedTuple):
    kind: type
    split: Callable[[Any], Iterable]
    join: Callable[..., object]


def _container(kind: Any) -> Form:
    return Form(kind, iter, lambda *items: kind(items))


def _mapping(kind: Any) -> Form:
    return Form(kind, lambda value: value.items(), lambda *pairs: kind(dict(pairs)))


def _fields(kind: type, *names: str) -> Form:
    return Form(kind, lambda value: [getattr(value, name) for name in names], kind)


def _split_array(array: np.ndarray) -> list:
    if array.dtype.hasobject:
        return [array.shape, list(array.flat)]
    return [array.shape, array.tobytes(), np.lib.format.dtype_to_descr(array.dtype)]


def _join_array(shape: tuple, content: Any, dtype: Any = None) -> np.ndarray:
    if dtype is None:
        return np.fromiter(content, object).reshape(shape)
    return np.frombuffer(content, np.lib.format.descr_to_dtype(dtype)).reshape(shape).copy()


def _join_generator(state: Any) -> np.random.Generator:
    generator = np.random.default_rng(0)
    generator.bit_generator.state = state
    return generator


FORMS = {
    **{kind.__name__: _container(kind) for kind in (list, tuple, set, frozenset, deque)},
    **{kind.__name__: _mapping(kind) for kind in (dict, Counter, OrderedDict)},
    **{kind.__name__: _fields(kind, "start", "stop", "step") for kind in (range, slice)},
    **{
        kind.__name__: Form(kind, lambda value: [value.isoformat()], kind.fromisoformat)
        for kind in (datetime.datetime, datetime.date, datetime.time)
    },
    "timedelta": _fields(datetime.timedelta, "days", "seconds", "microseconds"),
    "int": Form(int, lambda value: [hex(value)], lambda text: int(text, 16)),
    "complex": _fields(complex, "real", "imag"),
    "Fraction": _fields(Fraction, "numerator", "denominator"),
    "Decimal": Form(Decimal, lambda value: [str(value)], Decimal),
    "bytes": Form(bytes, lambda value: [base64.b64encode(value).decode()], base64.b64decode),
    "path": Form(type(Path()), lambda value: [str(value)], Path),
    "NotImplemented": Form(type(NotImplemented), lambda _: [], lambda: NotImplemented),
    "array": Form(np.ndarray, _split_array, _join_array),
    "masked": _fields(np.ma.MaskedArray, "data", "mask"),
    "scalar": Form(np.generic, lambda value: [np.asarray(value)], lambda array: array[()]),
    "dtype": Form(np.dtype, lambda value: [np.lib.format.dtype_to_descr(value)], np.dtype),
    "generator": Form(np.random.Generator, lambda value: [value.bit_generator.state], _join_generator),
}
NAMES = {form.kind: name for name, form in FORMS.items()}


@functools.cache
def _add_pandas() -> None:
    """On first need, because importing pandas takes as long as many a notebook."""
    import pandas as pd

    def values(column: Any) -> Any:
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array

    def join_frame(index: Any, labels: Any, *columns: Any) -> pd.DataFrame:
        numbered = {i: pd.Series(column, dtype=column.dtype) for i, column in enumerate(columns)}
        return pd.DataFrame(numbered, range(len(index))).set_axis(index).set_axis(labels, axis=1)

    def join_index(array: Any, name: Any, freq: str | None) -> pd.Index:
        index = pd.Index(array, dtype=array.dtype, name=name, tupleize_cols=False)
        return type(index)(index, freq=freq) if freq and array.dtype.kind in "mM" else index

    forms = {
        "frame": Form(
            pd.DataFrame, lambda v: [v.index, v.columns, *(values(c) for _, c in v.items())], join_frame
        ),
        "series": Form(
            pd.Series,
            lambda v: [values(v), v.index, v.name],
            lambda array, index, name: pd.Series(array, index, array.dtype, name),
        ),
        "index": Form(pd.Index, lambda v: [values(v), v.name, getattr(v, "freqstr", None)], join_index),
        "range": Form(
            pd.RangeIndex, lambda v: [range(v.start, v.stop, v.step), v.name], pd.RangeIndex.from_range
        ),
        "levels": Form(
            pd.MultiIndex,
            lambda v: [list(v.levels), list(v.codes), list(v.names)],
            lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
        ),
        "categorical": Form(
            pd.Categorical,
            lambda v: [v.codes, v.categories, v.ordered],
            lambda codes, categories, ordered: pd.Categorical.from_codes(codes, categories, ordered),
        ),
        "array": Form(pd.api.extensions.ExtensionArray, lambda v: [list(v), str(v.dtype)], pd.array),
        "timestamp": Form(
            pd.Timestamp,
            lambda v: [v.to_datetime64(), v.tz and str(v.tz)],
            lambda t, zone: pd.Timestamp(t, tz="UTC").tz_convert(zone),
        ),
        "timedelta": Form(pd.Timedelta, lambda v: [v.to_timedelta64()], pd.Timedelta),
        "period": Form(pd.Period, lambda v: [v.start_time, v.freqstr], pd.Period),
        "interval": _fields(pd.Interval, "left", "right", "closed"),
        "NA": Form(type(pd.NA), lambda _: [], lambda: pd.NA),
        "NaT": Form(type(pd.NaT), lambda _: [], lambda: pd.NaT),
    }
    FORMS.update({f"pandas {name}": form for name, form in forms.items()})
    NAMES.update({form.kind: name for name, form in FORMS.items()})


def _form_name(value: Any) -> str | None:
    kind = type(value)
    if kind is np.random.Generator and type(value.bit_generator) is not np.random.PCG64:
        return None
    library = str(kind.__module__).partition(".")[0]
    if library == "pandas":
        _add_pandas()
    if kind in NAMES or library not in ("numpy", "pandas"):
        return NAMES.get(kind)
    # Their scalars, types and indexes come in families. Subclasses of containers behave in their own ways.
    name = next((NAMES[base] for base in kind.__mro__ if base in NAMES), None)
    return name if name in ("scalar", "dtype", "pandas index", "pandas array") else None


def encode(value: Any, refer: Callable[[Any], list]) -> Any:
    """What `json.dumps` can write. `refer` stands in for whatever is not plain."""
    kind = type(value)
    if value is None or kind in (bool, float, str) or (kind is int and value.bit_length() < 1000):
        return value
    if name := _form_name(value):
        return [name, *(encode(part, refer) for part in FORMS[name].split(value))]
    return refer(value)


def decode(written: Any, resolve: Callable[..., object]) -> Any:
    """The reverse of `encode`. `resolve` gets what `refer` wrote."""
    if type(written) is not list:
        return written
    name, *parts = written
    if name.startswith("pandas"):
        _add_pandas()
    if name not in FORMS:
        return resolve(name, *parts)
    return FORMS[name].join(*(decode(part, resolve) for part in parts))


def to_line(message: dict) -> bytes:
    return json.dumps(message).encode() + b"\n"


def from_line(line: bytes) -> dict:
    return dict(json.loads(line))


def is_plain_type(kind: type) -> bool:
    return kind in NAMES or kind in (bool, float, str, object, type(None)) or issubclass(kind, np.generic)


def simplify(value: Any) -> Any:
    """The plain data that an object amounts to, as a named tuple does to a tuple, or else None."""
    pandas = sys.modules.get("pandas")
    tables = (pandas.DataFrame, pandas.Series) if pandas else ()
    for kind in (int, float, complex, bytes, tuple, *tables):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, str):
        return str.__str__(value)
    for family, kind in ((Mapping, dict), (Set, set), (Sequence, list)):
        if isinstance(value, family):
            return kind(value)
    if hasattr(type(value), "__array__"):
        return np.asarray(value)
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def is_mutable(value: object) -> bool:
    containers = ("list", "set", "deque", "dict", "Counter", "OrderedDict")
    return _form_name(value) in (*containers, "array", "generator", "pandas frame", "pandas series")


def overwrite(target: Any, source: Any) -> None:
    """Change `target` in place, as its copy was changed into `source`."""
    if type(source) is not type(target):
        raise TypeError("an argument cannot change its type")
    if isinstance(target, np.random.Generator):
        # Any place in the same stream is as random as another. A stream of the sender's choice may not be.
        state = source.bit_generator.state
        if state["state"]["inc"] == target.bit_generator.state["state"]["inc"]:
            target.bit_generator.state = state
    elif isinstance(target, np.ndarray):
        target[...] = source
    elif isinstance(target, list | deque | set | dict):
        target.clear()
        (target.update if isinstance(target, set | dict) else target.extend)(source)
    else:
        target.__init__(source)  # pandas has no other public way to replace rows and columns in place
