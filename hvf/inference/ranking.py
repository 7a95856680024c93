"""Class probabilities (eq. 5), with the errors that the evidences carry into them."""

import numpy as np

from hvf.arrays import Array
from hvf.inference.sample import log_sum_exp

SEPARATE = 3
"""Log odds that differ by more than this many standard errors are not put in their order by chance."""


def probabilities(log_odds: Array, errors: Array) -> tuple[Array, Array]:
    """From log evidence plus log prior weight: each probability, and its standard error.

    The error is the mean effect of moving the log odds two standard errors each way, halved. Unlike a derivative,
    that stays honest when the errors are large.
    """
    p = np.exp(log_odds - log_sum_exp(log_odds))
    rest = np.maximum(1 - p, 1e-300)
    others = np.maximum(np.sum((p * errors) ** 2) - (p * errors) ** 2, 0) / np.maximum(rest, 1e-7) ** 2
    spread = 2 * np.sqrt(errors**2 + others)
    logit = np.log(np.maximum(p, 1e-300)) - np.log(rest)
    return p, (np.tanh((logit + spread) / 2) - np.tanh((logit - spread) / 2)) / 8


def inseparable(log_odds: Array, errors: Array, k: int) -> Array:
    """Which classes differ from class ``k`` by no more than sampling error could."""
    return np.abs(log_odds - log_odds[k]) <= SEPARATE * np.hypot(errors, errors[k])


def kept(log_odds: Array, errors: Array, keep: float) -> Array:
    """The smallest set of top classes that holds ``keep``, and any that only chance put behind its last member."""
    order = np.argsort(-log_odds, kind="stable")
    held = np.cumsum(probabilities(log_odds, errors)[0][order])
    last = order[-1 if keep >= 1 else min(int(np.searchsorted(held, keep)), len(order) - 1)]
    return (log_odds >= log_odds[last]) | inseparable(log_odds, errors, last)
