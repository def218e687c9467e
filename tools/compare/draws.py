"""Times NumPy's Generator for `cargo compare --draws`. Prints `[name, nanoseconds, median]` for each draw, as JSON."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Enough rows to hide Python's call, and few enough to stay in the cache.
ROWS = 16384
WIDE_ROWS = 64
SECONDS = 0.3

generator = np.random.default_rng(1)
floats = np.empty(ROWS)
vectors = np.empty((WIDE_ROWS, 768), dtype=np.float32)


def unit_vectors() -> NDArray[Any]:
    generator.standard_normal(dtype=np.float32, out=vectors)
    scales = 1 / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    np.multiply(vectors, scales[:, None], out=vectors)
    return vectors


def random_bytes() -> NDArray[Any]:
    # This is quicker than `Generator.bytes`.
    words = generator.bit_generator.random_raw(WIDE_ROWS * 128)
    return words.view(np.uint8).reshape(WIDE_ROWS, 1024)


DRAWS: dict[str, Callable[[], NDArray[Any]]] = {
    "normal": lambda: generator.standard_normal(out=floats),
    "exponential": lambda: generator.standard_exponential(out=floats),
    "lognormal": lambda: generator.lognormal(0, 1, ROWS),
    "zipf": lambda: generator.zipf(1.5, ROWS),
    "poisson-4": lambda: generator.poisson(4, ROWS),
    "poisson-32": lambda: generator.poisson(32, ROWS),
    "poisson-1000": lambda: generator.poisson(1000, ROWS),
    "binomial-20": lambda: generator.binomial(20, 0.3, ROWS),
    "binomial-128": lambda: generator.binomial(128, 0.5, ROWS),
    "binomial-1000": lambda: generator.binomial(1000, 0.3, ROWS),
    "bytes": random_bytes,
    "vector": unit_vectors,
}


def figures(name: str) -> tuple[str, float, float]:
    draw, best, end = DRAWS[name], float("inf"), time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        draw()
        best = min(best, time.perf_counter() - start)
    sample = np.concatenate([np.abs(draw()) for _ in range(4)])
    return name, best * 1e9 / len(draw()), float(np.median(sample))


if __name__ == "__main__":
    json.dump([figures(name) for name in DRAWS], sys.stdout)
