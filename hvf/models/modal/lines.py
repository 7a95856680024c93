"""The expected periodogram at each line, as a system for the kernel. Its time is the line's angle, 2πk/N."""

import math
from dataclasses import dataclass
from functools import cache

from hvf.kernel import Input, System
from hvf.language.expressions import ONE, TIME, ZERO, Expr, call, maximum, symbol

INPUTS = "cos", "sin", "measured", "plain"
"""Of the angle; the ordinates that the deviances are of; and 1 at those that take leakage, or else 0."""
LEAST_ALIASED = 1e-3
"""The least that the aliased density may be, as a share of the filtered one.

The white part of a relative acceleration cannot be aliased, since its power has no bound. The rest is no density by
itself, and folds to less than 0 where participations differ in sign. That must not fail a set that fits when filtered.
"""


@dataclass(frozen=True)
class _Complex:
    real: Expr
    imag: Expr = ZERO

    def __add__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "_Complex") -> "_Complex":
        real = _times(self.real, other.real) - _times(self.imag, other.imag)
        return _Complex(real, _times(self.real, other.imag) + _times(self.imag, other.real))

    def __truediv__(self, other: "_Complex") -> "_Complex":
        return self * other.conjugate * _Complex(1 / other.squared)

    @property
    def conjugate(self) -> "_Complex":
        return _Complex(self.real, -self.imag)

    @property
    def squared(self) -> Expr:
        return _times(self.real, self.real) + _times(self.imag, self.imag)

    def exp(self, time: Expr) -> "_Complex":
        """Of this times a time."""
        size, angle = call("exp", self.real * time), self.imag * time
        return _Complex(size * call("cos", angle), size * call("sin", angle))


def _times(first: Expr, second: Expr) -> Expr:
    return ZERO if ZERO in (first, second) else first * second


_NOTHING = _Complex(ZERO)


@dataclass(frozen=True)
class _Mode:
    """``weights`` take each unit source that drives it to the output."""

    omega: Expr
    zeta: Expr
    weights: dict[int, _Complex]
    quantity: str

    @property
    def root(self) -> _Complex:
        return _Complex(-self.zeta * self.omega, self.omega * call("sqrt", 1 - self.zeta * self.zeta))

    def fraction(self, p: _Complex) -> tuple[_Complex, _Complex]:
        """Its quantity per unit of its force, for exp(pt)."""
        restoring, inertia = _Complex(self.omega * self.omega) + _Complex(2 * self.zeta * self.omega) * p, p * p
        above = {"displacement": _Complex(ONE), "velocity": p, "relative_acceleration": inertia}
        return above.get(self.quantity, _NOTHING - restoring), restoring + inertia

    def response(self, p: _Complex) -> _Complex:
        above, below = self.fraction(p)
        return above / below

    def amount(self, modes: "list[_Mode]") -> _Complex:
        """Its c in the autocovariance R(τ) = 2 Re Σ cⱼ exp(sⱼτ).

        A source's impulse response has the terms aⱼ·2 Re(rⱼ exp(sⱼt)), so it adds aⱼrⱼ·H(−sⱼ)/2 to cⱼ, where H is its
        transform.
        """
        root, total = self.root, _NOTHING
        for other in modes:
            shared = [weight * other.weights[k].conjugate for k, weight in self.weights.items() if k in other.weights]
            if shared:
                total += sum(shared, _NOTHING) * other.response(_NOTHING - root)
        power = {"displacement": _Complex(ONE), "velocity": root}.get(self.quantity, root * root)
        return power * _Complex(ZERO, -0.25 / root.imag) * total


def driving(modes: int, common: bool, correlated: bool) -> list[tuple[int, int]]:
    """Each mode with each of the independent sources that drive it."""
    if correlated and not common:
        return [(mode, source) for mode in range(modes) for source in range(mode + 1)]
    return [(mode, 0 if common else mode) for mode in range(modes)]


@cache
def periodogram_system(count: int, quantity: str, common: bool, correlated: bool) -> System:
    """Its outputs are the density with the leakage that a filter would pass, the whole with aliasing too, and the
    `_deviance` of each.

    The parameters are dt, N and the sensor's floor; each mode's ω; each one's ζ; and the weight of each pair of
    `driving`: all the real parts, and then the imaginary ones if the forces are ``correlated``.
    """
    names: list[str] = []

    def parameters(size: int) -> list[Expr]:
        new = [f"p{len(names) + k}" for k in range(size)]
        names.extend(new)
        return [symbol(name) for name in new]

    pairs = driving(count, common, correlated)
    dt, samples, floor = parameters(3)
    omegas, zetas = parameters(count), parameters(count)
    modes = [_Mode(omega, zeta, {}, quantity) for omega, zeta in zip(omegas, zetas, strict=True)]
    reals = parameters(len(pairs))
    imaginaries = parameters(len(pairs)) if correlated else [ZERO] * len(pairs)
    for (mode, source), real, imaginary in zip(pairs, reals, imaginaries, strict=True):
        modes[mode].weights[source] = _Complex(real, imaginary)

    lags, leaked = _sums_over_lags(modes, dt, samples)
    rate = _Complex(ZERO, TIME / dt)
    density = _power(modes, [mode.response(rate) for mode in modes])
    white = _power(modes, [_Complex(ONE)] * count) if quantity == "relative_acceleration" else ZERO
    filtered = density + 4 * dt * leaked
    aliased = maximum(white + 4 * dt * lags, LEAST_ALIASED * filtered)
    densities = filtered, aliased
    deviances = (_deviance(symbol("measured") / (each + floor)) for each in densities)
    return System(tuple(names), tuple(map(Input, INPUTS)), (), (*densities, *deviances))


def _sums_over_lags(modes: list[_Mode], dt: Expr, samples: Expr) -> tuple[Expr, Expr]:
    """E[Iₖ] = 2dt Σ (1 − |m|/N)·R(m·dt)·exp(−2πikm/N) over |m| < N, over 4dt; and the leakage that a filter passes.

    Each pole's sum is geometric. With ρ = exp(s·dt), z = exp(2πik/N) and g = ρ/(z − ρ), its lags from 1 up give
    c·g + c·(ρᴺ − 1)/N·g·(1 + g).
    """
    turn, lags, leaked = _Complex(symbol("cos"), symbol("sin")), ZERO, ZERO
    for mode in modes:
        amount, step = mode.amount(modes), mode.root.exp(dt)
        leak = amount * (mode.root.exp(dt * samples) - _Complex(ONE)) * _Complex(1 / samples)
        ahead, behind = (step / (z - step) for z in (turn, turn.conjugate))  # the conjugate pole, from the other side
        own_leak = symbol("plain") * (leak * (ahead * ahead + behind * behind + (ahead + behind))).real
        lags += amount.real + (amount * (ahead + behind)).real + own_leak
        leaked += own_leak * (mode.root.imag * dt < math.pi)
    return lags, leaked


def _power(modes: list[_Mode], responses: list[_Complex]) -> Expr:
    """Summed over the sources."""
    by_source: dict[int, _Complex] = {}
    for mode, response in zip(modes, responses, strict=True):
        for source, weight in mode.weights.items():
            by_source[source] = by_source.get(source, _NOTHING) + weight * response
    return sum((total.squared for total in by_source.values()), ZERO)


def _deviance(ratio: Expr) -> Expr:
    """The r for which ln S + I/S = ln I + 1 + r²/2, with the sign of I − S."""
    return call("sign", ratio - 1) * call("sqrt", maximum(2 * (ratio - 1 - call("log", ratio)), 0))
