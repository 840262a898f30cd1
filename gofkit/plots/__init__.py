"""Single figures. Each takes a result and an optional `ax`, and returns the axes that it drew on."""

from importlib import import_module
from typing import Any

# Each subject keeps its own plots, which import `style` from here. So these are imported on first use.
_HOMES = {
    "categories": "plots.counts",
    "dendrogram": "ceda.plots",
    "distances": "bayes.plots",
    "ecdf_difference": "plots.variable",
    "histogram": "plots.counts",
    "proportion_heatmap": "ceda.plots",
    "qq": "plots.variable",
    "radii": "plots.rows",
    "row_order": "plots.order",
    "scatter": "plots.rows",
    "sign_heatmap": "ceda.plots",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gofkit.plots' has no attribute {name!r}")
    return getattr(import_module(f"gofkit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
