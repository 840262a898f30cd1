"""Recording and dependence: found in the data, and replayed in the simulations.

Start with `recording` and `dependence`. `variable` joins them, with `censoring`, into a variable's `Problem`.
"""
