"""Models: fit, draw, cdf."""
