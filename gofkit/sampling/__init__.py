"""How the data came to be: recording and dependence, detected and then replayed in simulations.

Start with `variable`, which puts the parts together for one variable. `table`, `categories` and `regression`
do the same for their kinds of data.

============  ==================================================================================
`recording`   picks a `grids.Grid` or a `blur.Blur`, from the `ties` and with the searches in
              `grid_search`, `conversions`, `preferred_digits` and `combs`
`censoring`   replays the limits and the intervals
`dependence`  finds `copies`, and picks among the `readings` of `serial`, `groups` and `levels`.
              For a regression, `correlated_rows` weighs the processes by `reml`.
============  ==================================================================================

`independence` draws the samples where nothing was found.
"""
