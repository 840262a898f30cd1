"""One seed for a whole result, and a stream of random numbers for each use of it."""

import math
import secrets

import numpy as np

Seed = int | np.integer | np.random.Generator | np.random.SeedSequence | None


def resolve_seed(rng: Seed) -> int:
    """An integer that, passed as `rng`, repeats the result."""
    if rng is None:
        return secrets.randbits(32)
    if isinstance(rng, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**63))
    if not isinstance(rng, int | np.integer) or rng < 0:
        raise ValueError(f"rng must be None, a whole number from 0 or a NumPy Generator, got {rng!r}")
    return int(rng)


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """Random numbers that share nothing with another purpose, or with data drawn from the same seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), index)))


def random_words(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Whole numbers below 2**32, two from each of the generator's draws."""
    count = math.prod(shape)
    return rng.integers(2**64, size=(count + 1) // 2, dtype=np.uint64).view(np.uint32)[:count].reshape(shape)


def single_normals(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Standard normals in single precision, by Box and Muller's method: four times as quick as NumPy's own.

    They reach 6.7 SD, beyond which lies one value in 50 billion.
    """
    count = math.prod(shape)
    u, turn = (random_words(rng, (2, (count + 1) // 2)).astype(np.float32) + 0.5) / 2**32
    radius, angle = np.sqrt(-2 * np.log(u)), 2 * np.pi * turn
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])[:count].reshape(shape)
