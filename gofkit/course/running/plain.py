"""What is copied between the two processes: plain data, and changes to files, printed text and warnings.

Plain data is numbers, text, containers, dates, arrays and pandas objects. A value is written in JSON as the
name of its type, followed by its parts. Nothing is unpickled: reading calls only the constructors listed
here, so whoever wrote the JSON cannot make the reader run code.
"""

import base64
import builtins
import datetime
import functools
import hashlib
import io
import json
import operator
import os
import pickle
import sys
import warnings
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

MAX_PRINTED, MAX_WARNINGS = 10**6, 100  # in one call: more than a test reads, and little enough to send
MAX_PLOTS = 8  # for the marker, the last ones: drawing one takes about a tenth of a short notebook's time
MAX_FILE_BYTES = 10 * 2**20  # a larger file is not shared, since sending takes several times its size

NAMES: dict[type, str] = {}  # of the plain types
FORMS: dict[str, tuple] = {}  # by those names: functions from a value to its parts, and back
MUTABLE = ("list", "set", "deque", "dict", "Counter", "OrderedDict", "ndarray", "Generator")


def _add(kind: Any, split: Any, join: Callable | None = None, library: str = "") -> None:
    """`split` may be the names of attributes. By default, the parts are the arguments of the type."""
    NAMES[kind] = library + kind.__name__
    FORMS[NAMES[kind]] = operator.attrgetter(*split.split()) if type(split) is str else split, join or kind


def _split_array(array: np.ndarray) -> list:
    if array.dtype.hasobject:
        return [array.shape, list(array.flat)]
    return [array.shape, array.tobytes(), array.dtype]


def _join_array(shape: tuple, content: Any, dtype: Any = None) -> np.ndarray:
    flat = np.fromiter(content, object) if dtype is None else np.frombuffer(content, dtype)
    return flat.reshape(shape).copy()


def _join_generator(state: Any) -> np.random.Generator:
    generator = np.random.default_rng(0)
    generator.bit_generator.state = state
    return generator


kind: Any
_add(list, iter, lambda *items: list(items))
_add(tuple, iter, lambda *items: items)
for kind in (set, frozenset, deque):
    _add(kind, lambda value: [list(value)])
_add(dict, dict.items, lambda *pairs: dict(pairs))
for kind in (Counter, OrderedDict):
    _add(kind, lambda value: [dict(value)])
for kind in (range, slice):
    _add(kind, "start stop step")
for kind in (datetime.datetime, datetime.date, datetime.time):
    _add(kind, lambda value: [value.isoformat()], kind.fromisoformat)
for kind in (Decimal, type(Path())):
    _add(kind, lambda value: [str(value)])
_add(datetime.timedelta, "days seconds microseconds")
_add(int, lambda value: [hex(value), 16])
_add(complex, "real imag")
_add(Fraction, "numerator denominator")
_add(bytes, lambda value: [base64.b64encode(value).decode()], base64.b64decode)
_add(type(NotImplemented), lambda _: [])
_add(np.ndarray, _split_array, _join_array)
_add(np.ma.MaskedArray, "data mask")
_add(np.generic, lambda value: [np.asarray(value), ()], operator.getitem)
_add(np.dtype, lambda value: [dtype_to_descr(value)], descr_to_dtype)
_add(np.random.Generator, lambda value: [value.bit_generator.state], _join_generator)


@functools.cache
def _add_pandas() -> None:
    """On first need, because importing pandas takes as long as many a notebook."""
    import pandas as pd

    def values(column: Any) -> Any:
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array

    def join_series(array: Any, index: Any = None, name: Any = None) -> pd.Series:
        return pd.Series(array, index, array.dtype, name)

    def join_frame(index: Any, labels: Any, *columns: Any) -> pd.DataFrame:
        numbered = dict(enumerate(map(join_series, columns)))
        return pd.DataFrame(numbered, range(len(index))).set_axis(index).set_axis(labels, axis=1)

    def join_index(array: Any, name: Any, freq: str | None) -> pd.Index:
        index = pd.Index(array, dtype=array.dtype, name=name, tupleize_cols=False)
        return type(index)(index, freq=freq) if freq and array.dtype.kind in "mM" else index

    def join_timestamp(utc: Any, zone: str | None) -> pd.Timestamp:
        return pd.Timestamp(utc, tz="UTC").tz_convert(zone)

    add = functools.partial(_add, library="pandas ")
    add(pd.DataFrame, lambda v: [v.index, v.columns, *(values(c) for _, c in v.items())], join_frame)
    add(pd.Series, lambda v: [values(v), v.index, v.name], join_series)
    add(pd.Index, lambda v: [values(v), v.name, getattr(v, "freqstr", None)], join_index)
    add(pd.RangeIndex, lambda v: [range(v.start, v.stop, v.step), v.name], pd.RangeIndex.from_range)
    add(pd.MultiIndex, lambda v: [list(v.levels), list(v.codes), None, list(v.names)])
    add(pd.Categorical, "codes categories ordered", pd.Categorical.from_codes)
    add(pd.api.extensions.ExtensionArray, lambda v: [list(v), str(v.dtype)], pd.array)
    add(pd.Timestamp, lambda v: [v.to_datetime64(), v.tz and str(v.tz)], join_timestamp)
    add(pd.Timedelta, lambda v: [v.to_timedelta64()])
    add(pd.Period, "start_time freqstr")
    add(pd.Interval, "left right closed")
    add(type(pd.NA), lambda _: [], lambda: pd.NA)
    add(type(pd.NaT), lambda _: [], lambda: pd.NaT)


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
    return name if name in ("generic", "dtype", "pandas Index", "pandas ExtensionArray") else None


def encode(value: Any, refer: Callable) -> Any:
    """What `json.dumps` can write. `refer` stands in for whatever is not plain."""
    kind = type(value)
    if value is None or kind in (bool, float, str) or (kind is int and value.bit_length() < 1000):
        return value
    if name := _form_name(value):
        return [name, *(encode(part, refer) for part in FORMS[name][0](value))]
    return refer(value)


def decode(written: Any, resolve: Callable) -> Any:
    """The reverse of `encode`. `resolve` gets what `refer` wrote."""
    if type(written) is not list:
        return written
    name, *parts = written
    if name.startswith("pandas"):
        _add_pandas()
    if name not in FORMS:
        return resolve(name, *parts)
    return FORMS[name][1](*(decode(part, resolve) for part in parts))


def to_line(message: dict) -> bytes:
    return json.dumps(message).encode() + b"\n"


def from_line(line: bytes) -> dict:
    return dict(json.loads(line))


def fingerprint(value: Any) -> str:
    """Equal in two processes only if either's value would serve a test as well as the other's."""
    if isinstance(value, ModuleType | FunctionType | np.random.Generator):
        return getattr(value, "__name__", "a generator")
    try:
        return hashlib.sha256(repr(encode(value, _library_object)).encode()).hexdigest()
    except Exception:
        return os.urandom(16).hex()


def _library_object(value: Any) -> list:
    if value.__module__ == "__main__":  # a class and its instances must live where the student's code does
        raise TypeError
    return [pickle.dumps(value)]  # only to be hashed, and never loaded


def is_plain_type(kind: type) -> bool:
    return kind in NAMES or kind in (bool, float, str, object, type(None)) or issubclass(kind, np.generic)


def table_types() -> tuple:
    """Empty unless pandas has been imported, since there can be no table until then."""
    pandas = sys.modules.get("pandas")
    return (pandas.DataFrame, pandas.Series) if pandas else ()


def simplify(value: Any) -> Any:
    """An object's plain data, such as a named tuple's tuple, or None if it has none."""
    for kind in (int, float, complex, bytes, tuple, *table_types()):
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


def builtin_base(kind: type) -> type:
    return next(base for base in kind.__mro__ if base.__module__ == "builtins")


def is_mutable(value: object) -> bool:
    return _form_name(value) in (*MUTABLE, "pandas DataFrame", "pandas Series")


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


class SharedState(io.TextIOBase):
    """The student's process prints to this. Text and warnings are kept only during a test."""

    encoding = "utf-8"

    def __init__(self, exercise_folder: str) -> None:
        self.root = Path.cwd()
        self.unshared = self.root / exercise_folder  # each process has its own copy
        self.in_test = False
        self.printed = io.StringIO()
        self.warned: list = []
        self.seen = self._files(self.root)

    def write(self, text: str) -> int:
        if self.in_test and self.printed.tell() < MAX_PRINTED:
            self.printed.write(text)
        return len(text)

    def fileno(self) -> int:
        return 1

    def warn(self, message: object, category: type, *where: object) -> None:
        if self.in_test and len(self.warned) < MAX_WARNINGS:
            self.warned.append((str(message), builtin_base(category).__name__))

    def changes(self) -> dict:
        """What has happened here since the last message. A deleted file's content is None."""
        now, files = self._files(self.root), {}
        for path, _ in now.items() ^ self.seen.items():
            with suppress(OSError):
                content = Path(path).read_bytes().hex() if path in now else None
                files[os.path.relpath(path, self.root)] = content
        changes = {"files": files, "printed": self.printed.getvalue(), "warned": self.warned}
        self.seen, self.printed, self.warned = now, io.StringIO(), []
        return changes

    def apply(self, files: dict, printed: str, warned: list) -> None:
        """Make the other process's changes here."""
        for name, content in files.items():
            path = Path(os.path.normpath(self.root / name))
            if path.is_relative_to(self.root) and not path.is_relative_to(self.unshared):
                with suppress(OSError):
                    if content is None:
                        path.unlink()
                    else:
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(bytes.fromhex(content))
        if files:
            self.seen = self._files(self.root)
        if printed:
            sys.stdout.write(printed)
        for message, category in warned:
            warnings.warn(message, getattr(builtins, category), stacklevel=1)

    def _files(self, folder: str | Path) -> dict:
        """The date and size of each shared file, by its path."""
        found = {}
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= MAX_FILE_BYTES:
                    found[entry.path] = entry.stat().st_mtime_ns, entry.stat().st_size
                elif entry.is_dir(follow_symlinks=False) and entry.path != str(self.unshared):
                    found |= self._files(entry.path)
        return found
