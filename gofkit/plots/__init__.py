"""Single figures. Each takes a result and an optional `ax`, and returns the axes that it drew on."""

from gofkit.plots.pages import categories
from gofkit.plots.rows import distances, radii, scatter
from gofkit.plots.trees import dendrogram, proportion_heatmap, sign_heatmap
from gofkit.plots.variable import ecdf_difference, histogram, qq

__all__ = [
    "categories",
    "dendrogram",
    "distances",
    "ecdf_difference",
    "histogram",
    "proportion_heatmap",
    "qq",
    "radii",
    "scatter",
    "sign_heatmap",
]
