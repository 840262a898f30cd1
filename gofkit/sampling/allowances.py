"""The two things that any kind of data may be allowed: dependent rows, and uneven recording."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gofkit.core.readings import Allowance, P
from gofkit.options import option
from gofkit.sampling.dependence import RowDependence
from gofkit.sampling.recording import Precision


def allowances(
    build: Callable[[Any, Any], P],
    found: RowDependence | None,
    resolution: Any = None,
    precisions: Sequence[Precision] = (),
) -> list[Allowance[P]]:
    """Those of the problem `build(found, resolution)`, whose columns have these `precisions`."""
    made = []
    if found and not found.independent:
        subject, advice = "the row order", f"pass {option('dependence', None)}"
        if found.kind == "groups":
            subject, advice = "the groups", f"{advice} in place of {option('groups')}"
        without = partial(build, None, resolution)
        made.append(Allowance(subject, "the rows are independent", advice, without, for_recording=False))
    if any(precision.uneven for precision in precisions):
        literal = _literal_resolution(precisions, resolution)
        advice, without = f"pass {option('resolution', literal)}", partial(build, found, literal)
        made.append(Allowance("uneven recording", "the ties are real", advice, without, for_recording=True))
    return made


def _literal_resolution(precisions: Sequence[Precision], resolution: Any) -> Any:
    """The `resolution` that takes the uneven columns as they stand: one value if that serves all columns."""
    steps = [float(f"{p.grid.step:.8g}") if p.grid and p.grid.even else None for p in precisions]
    if len(set(steps)) == 1:
        return steps[0]
    given = list(resolution) if np.ndim(resolution) else [resolution] * len(steps)
    return [step if p.uneven else own for p, step, own in zip(precisions, steps, given, strict=True)]
