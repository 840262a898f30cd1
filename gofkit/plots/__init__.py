"""Single figures. Each takes a result and an optional `ax`, and returns the axes that it drew on.

`label` is the variable's name. `histogram` also takes `bins`, which is about how many to use, or their edges.
"""

from collections.abc import Callable
from typing import Any

from gofkit.plots.style import Axes


def _figure(name: str, description: str) -> Callable[..., Axes]:
    def draw(result: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
        figures = result._figures()
        if name not in figures:
            raise ValueError(
                f"this result has no {name} figure; it has {', '.join(figures) or 'only plot()'}"
            )
        return figures[name](result, ax=ax, **options)

    draw.__name__, draw.__qualname__, draw.__doc__ = name, name, description
    return draw


histogram = _figure("histogram", "Counts seen against expected; for censored data, a survival curve.")
qq = _figure("qq", "The Q-Q plot. Its band is simultaneous for an assessment, and pointwise for CEDA.")
ecdf_difference = _figure("ecdf_difference", "The data's cumulative share less the model's.")
row_order = _figure("row_order", "The values by row or by group, with their medians and any shift in level.")
categories = _figure("categories", "Each category's count against the expected one.")
scatter = _figure("scatter", "The two columns behind a table's first finding, with the findings numbered.")
radii = _figure("radii", "A Q-Q plot of a table's squared radii against their reference distribution.")
distances = _figure("distances", "The prior and posterior draws of the relative belief test's distance.")
dendrogram = _figure("dendrogram", "The tree that CEDA cut into bins.")
proportion_heatmap = _figure("proportion_heatmap", "CEDA's histograms of the data and mimicries, clustered.")
sign_heatmap = _figure("sign_heatmap", "Whether each of CEDA's mimicries has more values than the data.")
