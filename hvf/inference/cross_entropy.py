"""A search for a score with no useful slope, such as the worst residual's, by the cross-entropy method."""

from collections.abc import Callable

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import Peak

ROUNDS, DRAWS, ELITE = 30, 64, 12
"""Each round makes so many draws, and the next is about the best few of them."""
FIRST_VARIANCE = 16
"""The first draws span 4 sd of the peak, and at most one of the prior."""


def highest_near(score: Callable[[Array], Array], start: Peak, reach: float, rng: np.random.Generator) -> float:
    """The highest score found from a peak, within ``|z| <= reach``. It stops once it has reached 0."""
    centre = start.z
    top = float(score(centre[None])[0])
    if not len(centre):
        return top
    covariance = FIRST_VARIANCE * np.linalg.inv(start.curvature + FIRST_VARIANCE * np.eye(len(centre)))
    for _ in range(ROUNDS):
        if top >= 0:
            break
        z = rng.multivariate_normal(centre, covariance, DRAWS, method="eigh", check_valid="ignore")
        z = np.clip(z, -reach, reach)
        values = score(z)
        elite = z[np.argsort(-values, kind="stable")[:ELITE]]
        top = max(top, float(values.max()))
        covariance = (covariance + (elite - centre).T @ (elite - centre) / len(elite)) / 2
        centre = elite.mean(axis=0)
    return top
