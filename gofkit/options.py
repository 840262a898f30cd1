"""Advice names an option as its reader would type it: a keyword in Python, and a flag at the command line."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_at_command_line = False


@contextmanager
def command_line() -> Iterator[None]:
    """Within this, `option` gives the flags of `gofkit check`."""
    global _at_command_line
    _at_command_line = True
    try:
        yield
    finally:
        _at_command_line = False


def at_command_line() -> bool:
    return _at_command_line


def each_group() -> str:
    """The end of advice to assess groups apart."""
    return "each group with --by" if _at_command_line else "each group on its own"


def option(keyword: str, value: Any = ...) -> str:
    """How to give this keyword, with this value if there is one.

    >>> option("by"), option("known", {"n": 12}), option("dependence", None)
    ('by=', "known={'n': 12}", 'dependence=None')
    >>> with command_line():
    ...     option("by"), option("known", {"n": 12}), option("dependence", None)
    ('--by', '--known n=12', '--independent')
    """
    if not _at_command_line:
        return f"{keyword}={'' if value is ... else repr(value)}"
    if keyword == "dependence":
        return "--independent"
    other_names = {"columns": "column", "truncated": "truncated-below/--truncated-above"}
    flag = f"--{other_names.get(keyword, keyword)}"
    if value is ...:
        return flag
    if keyword == "resolution":  # The flag takes one step for all columns, and 0 for none.
        value = value if isinstance(value, int | float) else 0
    if isinstance(value, dict):
        [value] = value.items()
    return f"{flag} {shlex.quote('='.join(map(str, value)) if isinstance(value, tuple) else str(value))}"
