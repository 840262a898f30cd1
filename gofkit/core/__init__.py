"""The parametric bootstrap behind every calibrated p-value.

::

          dependence, fit         recording          model          residuals          statistics
     rng ────────────────► x ──────────────► y ────────────► fit ────────────► u, z ──────────────► p
          independent,        exact, rounded,       refit         probabilities,       skew, humps,
          serial, groups      censored                            normal scores        gaps, curves

The data enter at `y`, and from there take the same path as every simulation. Read `protocols`, `bootstrap`,
`calibration`, `readings` and `runner`, in that order.
"""
