"""The general fitter on synthetic samples: whether it finds the maximum, and how fast it refits.

Usage: python benchmarks/fits.py sweep [--n N] [--seed S] [--simulations B] [NAME ...]
       python benchmarks/fits.py speed [NAME ...]

The sweep draws one sample from each of SciPy's families, at the parameters that SciPy's own tests use, and
fits it at three scales. It prints the families where a fit was refused, or is less likely than the truth.
"""

import argparse
import time
import warnings

import numpy as np
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete

import gofkit as gk

SCALES = (1e-6, 1.0, 1e6)
SLACK = 1e-3  # in log-likelihood


def known_for(truth, shapes, scale):
    """What a user has to say: the units of proportions and angles, and a design's whole numbers."""
    if truth.name == "beta":
        return {"loc": 0, "scale": scale}
    if truth.name == "vonmises":
        return {"scale": scale}
    if isinstance(truth, stats.rv_discrete):
        described = zip(truth._shape_info(), shapes, strict=False)
        return {shape.name: value for shape, value in described if shape.integrality} or None
    return None


def shortfall(truth, shapes, z, scale, simulations):
    """The true parameters' log-likelihood less the fit's, by SciPy's own density, and the failed refits."""
    options = {"known": known_for(truth, shapes, scale), "simulations": simulations, "rng": 0}
    x = z * scale
    result = gk.assess(x, dist=truth.name, resolution=None, dependence=None, **options)
    with warnings.catch_warnings(action="ignore"):
        if isinstance(truth, stats.rv_discrete):
            return truth.logpmf(x, *shapes).sum() - result.distribution.logpmf(x).sum(), result.failed
        true = truth.logpdf(x, *shapes, scale=scale).sum()
        return true - result.distribution.logpdf(x).sum(), result.failed


def sweep(names, n, seed, simulations):
    examples = {name: shapes for name, shapes in reversed(distcont + distdiscrete) if isinstance(name, str)}
    outcomes = {}
    for name in names or sorted(examples):
        truth, shapes, remarks, began = getattr(stats, name), examples[name], [], time.process_time()
        discrete, outcome = isinstance(truth, stats.rv_discrete), "fitted"
        # SciPy takes seconds to draw from these, and they are refused whatever the data.
        slow = name in ("studentized_range", "ksone", "kstwo")
        z = np.linspace(0.1, 0.9, n) if slow else truth.rvs(*shapes, size=n, random_state=seed).astype(float)
        for scale in (1.0,) if discrete else SCALES:
            try:
                short, failed = shortfall(truth, shapes, z, scale, simulations if scale == 1 else 0)
            except ValueError as error:
                remarks, outcome = [*remarks, f"refused at {scale:g}: {error}"], "refused"
                break
            if not short < SLACK:
                remarks, outcome = [*remarks, f"{short:.3f} below the truth at {scale:g}"], "less likely"
            remarks += [f"{failed} refits failed"] * (failed > 0)
        seconds = time.process_time() - began
        outcomes.setdefault(("discrete" if discrete else "continuous", outcome), []).append(name)
        if remarks or seconds > 1.5:
            print(f"{name} ({seconds:.1f} s): {'; '.join(remarks)}", flush=True)
    for (kind, outcome), families in sorted(outcomes.items()):
        print(f"{kind}, {outcome}: {len(families)}", *families * (outcome != "fitted"))


def cpu_seconds(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def plain(truth, n, known, ours_known=None):
    """Both run Anderson-Darling. SciPy's time is scaled up from fewer simulations."""
    x = truth.rvs(n, random_state=1)

    def theirs(simulations):
        stats.goodness_of_fit(truth.dist, x, known_params=known, n_mc_samples=simulations, rng=1)

    return lambda: gk.assess(x, dist=truth.dist, known=ours_known, tests="anderson_darling", rng=1), theirs


def censored(n):
    """Our whole default verdict, against SciPy's fits alone."""
    rng = np.random.default_rng(1)

    def sample():
        life, limit = 100 * rng.weibull(1.5, n), rng.uniform(0, 200, n)
        return stats.CensoredData.right_censored(np.minimum(life, limit), life > limit)

    def theirs(simulations):
        for _ in range(simulations + 1):
            stats.weibull_min.fit(sample(), floc=0)

    data = sample()
    return lambda: gk.assess(data, dist="weibull_min", rng=1), theirs


RACES = {
    "GEV": lambda n: plain(stats.genextreme(-0.1, 10, 2), n, {}),
    "beta on 0 to 1": lambda n: plain(stats.beta(2, 5), n, {"loc": 0, "scale": 1}),
    "beta with free ends": lambda n: plain(stats.beta(3, 5, 10, 4), n, {}, {}),
    "log-logistic": lambda n: plain(stats.fisk(3, scale=2), n, {"loc": 0}),
    "skew-normal": lambda n: plain(stats.skewnorm(4, 10, 2), n, {}),
    "Johnson SU": lambda n: plain(stats.johnsonsu(1, 1.5, 10, 2), n, {}),
    "gamma": lambda n: plain(stats.gamma(3, scale=2), n, {"loc": 0}),
    "censored Weibull": censored,
}
SIZES = {"gamma": (500, 640), "censored Weibull": (500,)}


def speed(names):
    print("| model | n | gofkit (s) | SciPy (s) | ratio |\n| --- | --- | --- | --- | --- |")
    for name in names or RACES:
        for n in SIZES.get(name, (200, 500)):
            ours, theirs = RACES[name](n)
            with warnings.catch_warnings(action="ignore"):
                theirs(1)
                few = int(np.clip(10 / cpu_seconds(theirs, 9), 29, 999))  # as many as take about a second
                mine, peer = np.min([(cpu_seconds(ours), cpu_seconds(theirs, few)) for _ in range(2)], axis=0)
            peer *= 1000 / (few + 1)  # Each side also fits the data.
            print(f"| {name} | {n} | {mine:.3f} | {peer:.2f} | {peer / mine:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["sweep", "speed"])
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--n", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--simulations", type=int, default=19, help="at the middle scale")
    options = parser.parse_intermixed_args()
    if options.task == "sweep":
        sweep(options.names, options.n, options.seed, options.simulations)
    else:
        speed(options.names)
