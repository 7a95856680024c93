"""The damping ratios of a `matrices` model's modes at rest."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr
from hvf.models.matrices.dynamics import Damping
from hvf.models.matrices.projection import Projection
from hvf.models.matrices.simulator import columns


@dataclass(frozen=True)
class Losses:
    """In the sampled parameters. ``dashpots`` are those of the elements."""

    damping: Damping
    dashpots: tuple[Expr, ...]

    def ratios(self, projection: Projection, factors: Array, mu: Array, vectors: Array, values: Values) -> Array:
        """φᵀCφ/2ω + φᵀDφ/2ω² for one set, of modes as `Projection.solve` gives them."""
        damping, counts = self.damping, projection.counts
        exprs = damping.ratios, damping.factors, self.dashpots, (damping.loss_factor,)
        ratios, matrix, dashpots, loss = (columns(each, values, 1)[0] for each in exprs)
        squared, shapes = 1 / mu - counts.shift, vectors / np.sqrt(mu)
        stretched = (projection.stretches @ shapes) ** 2
        of_elements = slice(len(factors) - len(dashpots), None)
        alone = factors.copy()
        alone[of_elements] = 0
        found = projection.solve(alone, projection.size)
        if found is None or ratios.min() < 0:
            return np.full(len(mu), np.nan)
        massive = found.mu > 0
        own_mu, own_vectors = found.mu[massive], found.vectors[:, massive]
        own_omega = np.sqrt(np.maximum(1 / own_mu - counts.shift, 0)) * (np.arange(len(own_mu)) >= counts.rigid)
        mass = np.tensordot(factors[: projection.masses], projection.parts[: projection.masses], 1)
        shares = (own_vectors.T @ mass @ shapes) ** 2 / own_mu[:, None]
        viscous = damping.modal(own_omega, counts.rigid, ratios) @ shares + dashpots @ stretched
        viscous += (shapes * (np.tensordot(matrix, projection.damping, 1) @ shapes)).sum(axis=0)
        strain = squared - factors[of_elements] @ stretched
        return viscous / (2 * np.sqrt(squared)) + loss * strain / (2 * squared)
