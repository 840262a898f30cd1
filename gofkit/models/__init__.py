"""Models, and the laws that fitting them gives.

Start with `distribution`, which says what the assessment of one variable asks of a model
(`DistributionModel`) and of its fit
(`Distribution`). `lookup` turns what a user gives as `dist=` into one of these:

=================  ===========================================================================
`families/`        a family such as SciPy's: the normal, the GEV, the Poisson, a user's subclass
`mixture`          a mixture of normal laws
`user_model`       a user's object with `fit`; `custom` makes one from three plain functions
=================  ===========================================================================

All three are fitted by `fitting/` where no formula serves, and `truncation` cuts any of them off. `quantiles`
inverts a cdf, and `checks` says whether a sample suits a model.

The other kinds of data have one model each: `categories`, `multinormal` and `regression/`.
"""
