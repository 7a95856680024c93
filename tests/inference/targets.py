"""Targets in plain NumPy whose evidence and posterior are known, under a standard normal prior."""

from dataclasses import dataclass

import numpy as np
from scipy import integrate, stats

from hvf.inference.distributions import Normal
from hvf.inference.landscape import Start
from hvf.inference.priors import Parameter, Prior
from hvf.inference.search import search
from hvf.inference.target import Slope


class LeastSquares:
    """The log-likelihood −|r|²/2 of some ``residuals(z[n, d]) -> [n, m]``. It counts its simulations."""

    def __init__(self, residuals, costly=False):
        self.residuals, self.costly, self.count = residuals, costly, 0

    def __call__(self, z):
        self.count += len(z)
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(-0.5 * np.sum(self.residuals(z) ** 2, axis=1), nan=-np.inf)

    def slope(self, z, steps):
        self.count += z.size
        with np.errstate(invalid="ignore"):
            here = self.residuals(z)
            moved = [self.residuals(z + steps * unit) for unit in np.eye(z.shape[1])]
        jacobian = np.nan_to_num((np.stack(moved, axis=1) - here[:, None]) / steps[:, :, None])
        gradient = -np.einsum("nij,nj->ni", jacobian, np.nan_to_num(here))
        return Slope(self(z), gradient, jacobian @ jacobian.transpose(0, 2, 1))


@dataclass(frozen=True)
class Known:
    """``mean`` and ``sd`` are the posterior's, on the first axis."""

    dimension: int
    residuals: object
    log_evidence: float
    mean: float
    sd: float


def linear(dimension):
    rng = np.random.default_rng(dimension)
    design = 3 * (rng.standard_normal((dimension + 3, dimension)) + 1)
    data = design @ rng.standard_normal(dimension) + rng.standard_normal(len(design))
    covariance = np.linalg.inv(design.T @ design + np.eye(dimension))
    log_evidence = stats.multivariate_normal(cov=design @ design.T + np.eye(len(design))).logpdf(data)
    log_evidence += len(data) / 2 * np.log(2 * np.pi)
    mean = (covariance @ design.T @ data)[0]
    return Known(dimension, lambda z: z @ design.T - data, log_evidence, mean, np.sqrt(covariance[0, 0]))


def by_quadrature(residuals):
    """Of two parameters."""
    axis = np.linspace(-5, 5, 501)
    z = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    density = np.exp(LeastSquares(residuals)(z)) * stats.norm.pdf(z).prod(axis=1)
    marginal = integrate.trapezoid(density.reshape(len(axis), -1), axis)
    evidence = integrate.trapezoid(marginal, axis)
    mean = integrate.trapezoid(marginal * axis, axis) / evidence
    variance = integrate.trapezoid(marginal * (axis - mean) ** 2, axis) / evidence
    return Known(2, residuals, np.log(evidence), mean, np.sqrt(variance))


def banana(z):
    return np.column_stack([(z[:, 1] - z[:, 0] ** 2 + 0.5) / 0.15, z[:, 0] - 0.5])


def two_peaks(z):
    return np.column_stack([(z[:, 0] - 1.2) * (z[:, 0] + 0.6) / 0.2, (z[:, 1] - z[:, 0] / 2) / 0.3])


def half_failing(z):
    return np.column_stack([(np.sqrt(z[:, 0] + 0.01) - 0.7) / 0.2, z[:, 1] / 0.5])


KNOWN = {
    "linear": linear(3),
    "banana": by_quadrature(banana),
    "two peaks": by_quadrature(two_peaks),
    "half failing": by_quadrature(half_failing),
}


def standard(dimension):
    return Prior(tuple(Parameter(f"x{k}", Normal(0, 1)) for k in range(dimension)))


def stage_1(target, prior, rng, draws=1000):
    z = rng.standard_normal((draws, len(prior)))
    values = target(z)
    return Start(prior, z, values, np.array([peak.z for peak in search(target, z, values, -np.inf, rng)[:64]]))
