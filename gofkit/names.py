"""Labels for the things that users pass, and the refusal of a mistyped name."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from itertools import islice
from typing import Any

MAX_LISTED = 20
MAX_SHOWN = 6  # items of a list that a label spells out


def label_of(thing: Any) -> str:
    """A short name for a test, a distribution or a model, with the parameters that set it apart.

    >>> from scipy import stats
    >>> label_of(stats.t(2)), label_of(("gamma", {"a": 3})), label_of(partial(round, ndigits=2))
    ('t(2)', 'gamma(a=3)', 'round(ndigits=2)')
    """
    if isinstance(thing, str):
        return thing
    if isinstance(thing, partial):
        return _with_arguments(thing.func, thing.args, thing.keywords)
    if _is_pair(thing):
        return _with_arguments(thing[0], (), thing[1])
    if all(hasattr(thing, part) for part in ("dist", "args", "kwds")):  # a frozen SciPy distribution
        return _with_arguments(thing.dist, thing.args, thing.kwds)
    if hasattr(thing, "components") and hasattr(thing, "weights"):  # a SciPy mixture
        parts = zip(thing.weights, thing.components, strict=True)
        return f"Mixture({', '.join(f'{weight:g} {label_of(part)}' for weight, part in parts)})"
    for attribute in ("name", "__name__"):
        if isinstance(name := getattr(thing, attribute, None), str):
            return name
    # SciPy's newer distributions print their parameters. The default text holds an address, which gives
    # another label, and so other samples, in each run.
    text = re.sub(r"(?<=\d)\.0\b", "", " ".join(str(thing).split())).replace("StandardNormal", "Normal")
    return type(thing).__name__.removesuffix("_frozen") if " at 0x" in text else text


def by_label(given: Any, what: str) -> dict[str, Any]:
    """One item, several, or a dict of them, as a dict by label. A repeated label gets a number."""
    if isinstance(given, Mapping):
        pairs = [(str(label), item) for label, item in given.items()]
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str) and not _is_pair(given)
        pairs = [(label_of(item), item) for item in (given if several else [given])]
    if not pairs:
        raise ValueError(f"no {what} were given")
    labelled: dict[str, Any] = {}
    for name, item in pairs:
        label, number = name, 1
        while label in labelled:
            number += 1
            label = f"{name} {number}"
        labelled[label] = item
    return labelled


def _is_pair(thing: Any) -> bool:
    """Whether this is `(dist, known)`."""
    return isinstance(thing, tuple) and len(thing) == 2 and isinstance(thing[1], Mapping)


def _with_arguments(thing: Any, args: Iterable[Any], keywords: Mapping[str, Any]) -> str:
    shown = [*map(_argument, args), *(f"{name}={_argument(value)}" for name, value in keywords.items())]
    return label_of(thing) + (f"({', '.join(shown)})" if shown else "")


def _argument(value: Any) -> str:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers; importing it here would slow `gofkit --help`
        value = value.tolist()
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, list | tuple):
        return f"[{first_few(map(_argument, value), MAX_SHOWN)}]"
    return label_of(value)


def unknown(kind: str, name: object, known: Collection[str]) -> ValueError:
    """An error that offers the nearest known name, or else lists them."""
    folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).strip().casefold(), folded, 1)
    listed = first_few(map(repr, known), MAX_LISTED)
    hint = f"did you mean {folded[nearest[0]]!r}?" if nearest else f"choose from {listed}"
    return ValueError(f"there is no {kind} {name!r}" + (f": {hint}" if folded else ""))


def listed(names: Sequence[str]) -> str:
    """As in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def first_few(items: Iterable[Any], most: int = 3) -> str:
    """As in "a, b, c, …"."""
    names = [*map(str, islice(items, most + 1))]
    return ", ".join(names[:most]) + ", …" * (len(names) > most)
