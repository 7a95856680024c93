"""A channel's noise model: how errors are whitened, and how they are drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.families import GAUSSIAN, Family
from hvf.language.expressions import ONE, ZERO, Expr, evaluate, substitute, substitute_all

AT_LIMIT = 1e-6
"""A reading this near to a sensor's limit, as a share of itself, is that limit as a file rounded it."""


def column(expr: Expr, values: Values) -> Array:
    """An expression of the parameters as ``[n, 1]``, or ``[1, 1]`` if it is constant."""
    return evaluate(expr, values).reshape(-1, 1)


def as_parts(values: Array) -> Array:
    """Complex ``[..., N]`` as real ``[..., 2N]``: the real and the imaginary part of each in turn."""
    return np.ascontiguousarray(values, dtype=complex).view(float)


def as_complex(parts: Array) -> Array:
    """The inverse of `as_parts`."""
    return np.ascontiguousarray(parts, dtype=float).view(complex)


@dataclass(frozen=True, eq=False)
class Lags:
    """The distinct ``gaps`` between neighbours, in samples; how often each occurs; and ``which`` each pair has."""

    gaps: Array
    counts: Array
    which: Array | slice

    @staticmethod
    def of(ordinal: Array, parts: int = 1) -> "Lags":
        gaps, which, counts = np.unique(ordinal[parts:] - ordinal[:-parts], return_inverse=True, return_counts=True)
        return Lags(gaps, counts, slice(None) if len(gaps) == 1 else which)


@dataclass(frozen=True, eq=False)
class Noise:
    """Sample i has the scale ``sigma * scales[i]``, or all have the covariance ``sigma² * covariance`` (eq. 3).

    With a ``share``, its scale is that share of the model's value, where that is larger; or, if it ``adds_share``,
    the two add as independent errors do. Complex values come as 2 ``parts``, and the share is of their size.
    ``correlation`` is at lag one, and None where the study does not state it. ``shape`` is the family's.
    ``clipped`` has the sensor's lowest and highest readings, which mean "this or beyond".
    """

    sigma: Expr = ONE
    family: Family = GAUSSIAN
    shape: tuple[Expr, ...] = ()
    correlation: Expr | None = None
    scales: Array | None = None
    covariance: Array | None = None
    share: Expr | None = None
    clipped: tuple[float, float] | None = None
    adds_share: bool = False
    parts: int = 1

    @cached_property
    def names(self) -> frozenset[str]:
        parts = self.sigma, *self.shape, self.correlation or ZERO, self.share or ZERO
        return frozenset().union(*(expr.names for expr in parts))

    @property
    def inferred(self) -> bool:
        """Whether its size is fitted to the data."""
        return bool(self.sigma.names or (self.share and self.share.names))

    @property
    def correlated(self) -> bool:
        return self.correlation not in (None, ZERO)

    @property
    def fits_any_length(self) -> bool:
        return self.scales is None and self.covariance is None

    @property
    def is_white_gaussian(self) -> bool:
        plain = self.fits_any_length and self.share is None and self.clipped is None
        return plain and self.family is GAUSSIAN and not self.correlated

    def bound(self, bindings: Mapping[str, Expr]) -> "Noise":
        """In the sampled parameters."""
        return replace(
            self,
            sigma=substitute(self.sigma, bindings),
            shape=tuple(substitute_all(self.shape, bindings)),
            correlation=self.correlation and substitute(self.correlation, bindings),
            share=self.share and substitute(self.share, bindings),
        )

    def at(self, pick: slice | Array) -> "Noise":
        """On some of the samples."""
        scales = None if self.scales is None else self.scales[pick]
        covariance = None if self.covariance is None else self.covariance[pick][:, pick]
        return replace(self, scales=scales, covariance=covariance)

    def shape_of(self, values: Values) -> Array:
        if not self.shape:
            return np.empty((1, 0))
        return np.hstack(np.broadcast_arrays(*(column(expr, values) for expr in self.shape)))

    def scale(self, predicted: Array, values: Values) -> Array:
        """Of each sample, apart from any covariance: an array that broadcasts to ``[n, N]``."""
        sigma = column(self.sigma, values)
        if self.scales is not None:
            sigma = sigma * self.scales
        if self.share is None:
            return sigma
        share = column(self.share, values)
        share = np.where(share > 0, share, np.nan)
        if self.parts == 1:
            return self._combined((share * predicted) ** 2, sigma)
        power = predicted[:, ::2] ** 2 + predicted[:, 1::2] ** 2
        return np.repeat(self._combined(share**2 * power, sigma[:, ::2]), 2, axis=1)

    def _combined(self, variance: Array, floor: Array) -> Array:
        return np.sqrt(variance + floor**2) if self.adds_share else np.maximum(np.sqrt(variance), floor)

    def spread(self, predicted: Array, values: Values) -> Array:
        """The `scale` of each sample taken alone, its own variance included."""
        scale = self.scale(predicted, values)
        return scale if self.covariance is None else scale * np.sqrt(np.diag(self.covariance))

    def whiten(self, measured: Array, predicted: Array, values: Values, lags: Lags | None) -> tuple[Array, Array]:
        """Errors ``[n, N]`` that are independent and of unit scale, and the log Jacobian of making them so."""
        scale = self.scale(predicted, values)
        errors = measured - predicted
        errors *= 1 / scale
        log_jacobian = -np.log(scale).mean(axis=1) * len(measured)
        if self.clipped is not None:
            log_jacobian = log_jacobian + self._censor(measured, errors, scale, values)
        if self.covariance is not None:
            # A product per row: one product for the batch would let a row's last bits depend on its neighbours.
            errors = np.matmul(errors[:, None, :], self.whitener)[:, 0]
            log_jacobian = log_jacobian - np.log(np.diag(self._root)).sum()
        if self.correlation is not None and lags is not None:
            carried = column(self.correlation, values) ** lags.gaps
            fresh = np.sqrt(1 - carried**2)
            later, earlier = errors[:, self.parts :], errors[:, : -self.parts]
            later[:] = (later - carried[:, lags.which] * earlier) / fresh[:, lags.which]
            log_jacobian = log_jacobian - (lags.counts * np.log(fresh)).sum(axis=1)
        return errors, log_jacobian

    def beyond(self, measured: Array) -> Array:
        """Per reading: −1 at the lower limit, 1 at the upper one, and otherwise 0."""
        low, high = self.clipped or (-np.inf, np.inf)
        rounding = AT_LIMIT * np.abs(measured)
        return (measured >= high - rounding).astype(int) - (measured <= low + rounding)

    def _censor(self, measured: Array, errors: Array, scale: Array, values: Values) -> Array:
        """Replace each clipped reading's error by the median of those that it may stand for.

        Returns the term that turns the density of that stand-in into the probability of lying beyond the limit.
        """
        sides = self.beyond(measured)
        at = np.flatnonzero(sides)
        shape = self.shape_of(values)
        log_chance = self.family.log_cdf(-sides[at] * errors.take(at, axis=1), shape)
        stand_ins = -sides[at] * self.family.quantile_of_log(log_chance - np.log(2), shape)
        errors[:, at] = stand_ins
        log_scale = np.log(np.broadcast_to(scale, errors.shape).take(at, axis=1))
        return (log_chance - self.family.log_density(stand_ins, shape) + log_scale).sum(axis=1)

    def read(self, response: Array, errors: Array, values: Values) -> Array:
        """What a sensor reads of ``response[n, N]``, given independent errors of unit scale, which it overwrites.

        It is the inverse of `whiten` on samples with no gaps.
        """
        if self.correlation is not None and self.correlated:
            from scipy.signal import lfilter

            correlations = np.broadcast_to(column(self.correlation, values)[:, 0], len(errors))
            for row, rho in zip(errors, correlations, strict=True):
                row[self.parts :] *= np.sqrt(1 - rho**2)
                row[:] = lfilter([1.0], [1.0, -rho], row.reshape(-1, self.parts), axis=0).ravel()
        if self.covariance is not None:
            errors = errors @ self._root.T
        readings = response + errors * self.scale(response, values)
        return np.clip(readings, *self.clipped) if self.clipped else readings

    def draw(self, response: Array, values: Values, rng: np.random.Generator) -> Array:
        """One measurement of each row of ``response[n, N]``."""
        return self.read(response, self.family.draw(response.shape, self.shape_of(values), rng), values)

    @cached_property
    def _root(self) -> Array:
        assert self.covariance is not None
        return np.linalg.cholesky(self.covariance)

    @cached_property
    def whitener(self) -> Array:
        """A row of errors with this covariance, times this, has independent ones."""
        return np.linalg.inv(self._root).T
