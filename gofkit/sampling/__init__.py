"""Recording and dependence: found in the data, and replayed in the simulations.

============  ==================================================================================
`recording`   exact, on a grid (`grids`, `grid_search`, `preferred_digits`), or uneven (`ties`)
`censoring`   values that are known only to lie in an interval
`dependence`  an autoregression (`serial`), or `groups`, which include runs of identical rows
`variable`    puts these together as the `Problem` of one variable, whose samples are in `draws`
============  ==================================================================================
"""
