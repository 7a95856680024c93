"""Reverse mode through the symmetric eigenproblem A·φ = λ·B·φ, with φᵀBφ = 1."""

from typing import NamedTuple

import numpy as np

from hvf.arrays import Array

TIED = 1e-9
"""Eigenvalues this close, as a share of themselves, are one. Their vectors' slopes into each other are left out."""
ROUNDING = 1e-13
"""So are those within this share of the largest, which no solver can tell apart."""


class Pairs(NamedTuple):
    """Eigenvalues ``[n, k]`` and vectors ``[n, m, k]``; or some quantity's slopes in those."""

    values: Array
    vectors: Array


def slopes_in_matrices(every: Pairs, chosen: Pairs, slopes: Pairs) -> tuple[Array, Array]:
    """From some quantity's ``slopes`` in the ``chosen`` pairs, its slopes in A and in B, ``[n, m, m]`` each.

    dλⱼ = φⱼᵀ(dA − λⱼdB)φⱼ, and dφⱼ = Σᵢ φᵢ·φᵢᵀ(dA − λⱼdB)φⱼ/(λⱼ − λᵢ) − φⱼ·φⱼᵀdBφⱼ/2, over ``every`` other pair.
    """
    gaps = chosen.values[:, None, :] - every.values[:, :, None]
    distances = np.abs(gaps)
    largest = np.abs(every.values).max(axis=1)[:, None, None]
    tied = TIED * np.abs(chosen.values[:, None, :]) + ROUNDING * largest
    from_itself = distances.min(axis=1, keepdims=True)  # not 0 if two solvers found them
    apart = distances > tied + from_itself
    along = every.vectors.swapaxes(1, 2) @ slopes.vectors
    mixes = every.vectors @ np.divide(along, gaps, out=np.zeros(gaps.shape), where=apart)
    by_first = mixes + chosen.vectors * slopes.values[:, None]
    stretching = (chosen.vectors * slopes.vectors).sum(axis=1, keepdims=True)
    by_second = -by_first * chosen.values[:, None] - chosen.vectors * stretching / 2
    rows = chosen.vectors.swapaxes(1, 2)
    return by_first @ rows, by_second @ rows
