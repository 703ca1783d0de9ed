"""Draws how often basis pursuit recovers a signal: python -m benchmarks.phase_transition"""

from typing import Any

import lowdist as ld
import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator
from scipy.stats import norm

from benchmarks import environment
from benchmarks.datasets import Array

SIZE = 128
TRIALS = 12
MEASUREMENTS = range(4, SIZE - 1, 6)
NONZEROS = range(2, SIZE - 1, 6)


def gaussian(rng: Generator, rows: int) -> Any:
    return rng.standard_normal((rows, SIZE))


def fourier(rng: Generator, rows: int) -> Any:
    return ld.PartialFourier(SIZE, 1 + rng.choice(SIZE // 2 - 1, rows // 2, replace=False))


def recovers(rng: Generator, A: Any, nonzeros: int) -> bool:
    x = rng.standard_normal(SIZE) * (rng.permutation(SIZE) < nonzeros)
    return np.allclose(ld.basis_pursuit(A, A @ x, threads=1).x, x, atol=1e-6)


def needed_share(nonzero_share: Array) -> Array:
    """Donoho and Tanner's curve, as the statistical dimension of the l1 norm's descent cone."""
    t = np.linspace(0, 5, 500)[:, np.newaxis]
    tail = 2 * ((1 + t**2) * norm.sf(t) - t * norm.pdf(t))
    least: Array = (nonzero_share * (1 + t**2) + (1 - nonzero_share) * tail).min(axis=0)
    return least


def main() -> None:
    rng = np.random.default_rng(0)
    figure = Figure(figsize=(9, 4), layout="constrained")
    shares = np.linspace(0, 1, 200)
    for ax, draw in zip(figure.subplots(1, 2), (gaussian, fourier), strict=True):
        rates = [
            [np.mean([recovers(rng, draw(rng, m), k) for _ in range(TRIALS)]) for m in MEASUREMENTS]
            for k in NONZEROS
        ]
        mesh = ax.pcolormesh(MEASUREMENTS, NONZEROS, rates, cmap="Blues", vmin=0, vmax=1)
        ax.plot(SIZE * needed_share(shares), SIZE * shares, color="#d55e00", label="Theory")
        ax.set(
            xlim=(1, SIZE - 1), ylim=(0, SIZE - 3), xlabel="Real measurements", ylabel="Nonzeros"
        )
        ax.set_title(f"{draw.__name__.capitalize()}, {SIZE} unknowns")
        ax.legend(frameon=False)
    figure.colorbar(mesh, label=f"Share of {TRIALS} signals recovered")
    figure.savefig(environment.ROOT / "docs" / "images" / "phase-transition.png", dpi=100)


if __name__ == "__main__":
    main()
