"""Help for writing hidden tests."""

import sys
from collections.abc import Callable
from types import FrameType, ModuleType


class Credit(float):
    hint = ""


def partly(points: float, hint: str) -> float:
    """Partial credit, and the hint for what was lost. Make it the value of a test cell's last line."""
    credit = Credit(points)
    credit.hint = hint
    return credit


def calls_into(action: Callable[[], object], *names: str) -> bool:
    """Run `action`, and say whether it used any of these packages, modules or functions.

    It follows the calls, so an alias or a wrapper makes no difference:
    `calls_into(lambda: my_ward(x, 3), "gofkit", "scipy.cluster")`.
    """
    used = set()

    def record(frame: FrameType, event: str, _: object) -> None:
        if event != "call":
            return
        module = frame.f_globals.get("__name__")
        used.add(f"{module}.{frame.f_code.co_name}")
        if module == "__main__":  # compiled code has no frames, so see what the notebook's functions name
            for name in frame.f_code.co_names:
                value = frame.f_globals.get(name)
                used.add(
                    value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", name)
                )

    previous = sys.getprofile()
    sys.setprofile(record)
    try:
        action()
    finally:
        sys.setprofile(previous)
    return any(f".{name}." in f".{dotted}." for dotted in used for name in names)
