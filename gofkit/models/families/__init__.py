"""Families of laws with shapes, a `loc` and a `scale`, as SciPy has them.

A `family` is a set of formulas. They come from `builtin` with its `estimators`, from `from_scipy`, or from
`zero_inflation`. `distribution` is a family at given parameters, and `model` fits one:
in `coordinates` that have no
units, and clear of `false_maxima`. `circle` is for angles. `numerical_cdf` stands in for a cdf that is
missing, and `interpolation` for one that is slow.
"""
