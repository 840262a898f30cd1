"""The Dirichlet-process test of multivariate normality (Al-Labadi, Fazeli Asl and Saberi 2021)."""

from gofkit.bayes.belief import RelativeBeliefResult, relative_belief, relative_belief_test, squared_radii
from gofkit.bayes.dirichlet import distance_draws, lemma1_distance, prior_moments, stick_breaking

__all__ = [
    "RelativeBeliefResult",
    "distance_draws",
    "lemma1_distance",
    "prior_moments",
    "relative_belief",
    "relative_belief_test",
    "squared_radii",
    "stick_breaking",
]
