"""What searches and samplers ask of a likelihood."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, runtime_checkable

from hvf.arrays import Array

Likelihood = Callable[[Array], Array]
"""From ``z[n, d]`` to the log-likelihoods ``[n]``: all that a sampler needs."""


class Slope(NamedTuple):
    """An objective near each of n points: ``value[n]``, ``gradient[n, d]``, Gauss-Newton ``curvature[n, d, d]``."""

    value: Array
    gradient: Array
    curvature: Array


class Target(Protocol):
    """An objective over ``z[n, d]``, usually the log-likelihood. It is −inf where the simulation fails."""

    @property
    def costly(self) -> bool:
        """Whether every evaluation counts, so that none should be spent merely to fill a batch."""

    def __call__(self, z: Array) -> Array: ...

    def slope(self, z: Array, steps: Array) -> Slope:
        """By forward differences of the given sizes ``[n, d]``."""


@runtime_checkable
class Differentiable(Protocol):
    """A target that may give its gradient for about the cost of its value. The two count as one evaluation."""

    @property
    def has_gradient(self) -> bool: ...

    def gradient(self, z: Array) -> tuple[Array, Array]:
        """The value ``[n]`` and its gradient ``[n, d]``, which is 0 wherever it would not be finite."""


def has_gradient(target: object) -> bool:
    return isinstance(target, Differentiable) and target.has_gradient


@runtime_checkable
class Foreseeing(Protocol):
    """A target that passes on what is in store for it, for a forecast of the time."""

    def expect(self, count: float) -> None: ...


def expect(target: object, count: float) -> None:
    """About so many more evaluations will be asked of it."""
    if isinstance(target, Foreseeing):
        target.expect(count)
