"""The refusal of a mistyped name."""

from collections.abc import Collection
from difflib import get_close_matches

MAX_LISTED = 20


def unknown(kind: str, name: object, known: Collection[str]) -> ValueError:
    """An error that offers the nearest known name, or else lists them."""
    folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).strip().casefold(), folded, 1)
    listed = ", ".join(map(repr, list(known)[:MAX_LISTED])) + ", …" * (len(known) > MAX_LISTED)
    hint = f"did you mean {folded[nearest[0]]!r}?" if nearest else f"choose from {listed}"
    return ValueError(f"there is no {kind} {name!r}" + (f": {hint}" if folded else ""))
