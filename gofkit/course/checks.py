"""Help for writing hidden tests."""

import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any


class Credit(float):
    hint = ""


def partly(points: float, hint: str) -> float:
    """Partial credit, and the hint for what was lost. Make it the value of a test cell's last line."""
    credit = Credit(points)
    credit.hint = hint
    return credit


class Tracer:
    """Notes the functions that are called in this process, from its creation until `stop`."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.grader_frame: FrameType | None = None  # what the grader calls to copy a value does not count
        self.previous = sys.getprofile()
        sys.setprofile(self._record)

    def stop(self) -> list[str]:
        sys.setprofile(self.previous)
        return list(self.used)

    def _record(self, frame: FrameType, event: str, _: object) -> None:
        if event == "return" and frame is self.grader_frame:
            self.grader_frame = None
        if event != "call" or self.grader_frame:
            return
        module = str(frame.f_globals.get("__name__"))
        if module == "gofkit.course.running.plain":
            self.grader_frame = frame
        elif not module.startswith("gofkit.course."):
            self.used.add(f"{module}.{frame.f_code.co_name}")
        if module == "__main__":  # compiled code has no frames, so see what the notebook's functions name
            for name in frame.f_code.co_names:
                value = frame.f_globals.get(name)
                self.used.add(
                    value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", name)
                )


start_tracer: Callable[[], Any] = Tracer  # while grading, it starts one in the student's process


def calls_into(action: Callable[[], object], *names: str) -> bool:
    """Run `action`, and say whether it used any of these packages, modules or functions.

    It follows the calls, so an alias or a wrapper makes no difference:
    `calls_into(lambda: my_ward(x, 3), "gofkit", "scipy.cluster")`. It is advisory: it watches from the
    student's own process, where code written for the purpose can hide a call.
    """
    tracer = start_tracer()
    try:
        action()
    finally:
        used = tracer.stop()
    return any(f".{name}." in f".{dotted}." for dotted in used for name in names)
