"""Cycles and radians. Hz and rad/s are both 1/s to the unit check, so their powers are followed here, with π's."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from hvf.language.expressions import Expr, substitute
from hvf.language.units import STIFFNESS, Unit, power_of_cycles

_TURN = 2 * math.pi
_WRITTEN_OUT = (_TURN, _TURN**2, math.pi, math.pi**2, 2 * _TURN, _TURN / 60, (_TURN / 60) ** 2)
"""Numbers that people type in place of a formula with π, as 6.28."""
_ROUNDING = 0.01


@dataclass(frozen=True)
class Term:
    """The powers in a product: of Hz or rpm, of rad/s, of π, of masses or inertias, and of stiffnesses.

    ``name`` is a frequency in it, written in ``unit``. ``timed`` says that a time is a factor, ``state`` that a state
    is, and ``free`` that a parameter with no unit is. ``numbers`` has its plain numbers.
    """

    hertz: float = 0
    radians: float = 0
    pi: float = 0
    inertia: float = 0
    stiffness: float = 0
    name: str = ""
    unit: str = ""
    timed: bool = False
    state: bool = False
    free: bool = False
    numbers: frozenset[float] = frozenset()

    def __mul__(self, other: "Term") -> "Term":
        named = max(self, other, key=lambda term: (bool(term.hertz), bool(term.radians), bool(term.unit)))
        return Term(
            hertz=round(self.hertz + other.hertz, 9),
            radians=round(self.radians + other.radians, 9),
            pi=round(self.pi + other.pi, 9),
            inertia=round(self.inertia + other.inertia, 9),
            stiffness=round(self.stiffness + other.stiffness, 9),
            name=named.name,
            unit=named.unit,
            timed=self.timed or other.timed,
            state=self.state or other.state,
            free=self.free or other.free,
            numbers=self.numbers | other.numbers,
        )

    def __pow__(self, power: float) -> "Term":
        powers = self.hertz, self.radians, self.pi, self.inertia, self.stiffness
        hertz, radians, pi, inertia, stiffness = (round(own * power, 9) for own in powers)
        return replace(self, hertz=hertz, radians=radians, pi=pi, inertia=inertia, stiffness=stiffness)

    @property
    def frequency(self) -> float:
        return self.hertz + self.radians

    @property
    def hides_pi(self) -> bool:
        sizes = [size for number in self.numbers if number for size in (abs(number), 1 / abs(number))]
        return any(math.isclose(size, known, rel_tol=_ROUNDING) for size in sizes for known in _WRITTEN_OUT)

    @property
    def lacks_turn(self) -> bool:
        """Whether it counts cycles, and nothing makes radians of them."""
        return bool(self.hertz) and not self.pi and not self.hides_pi

    @property
    def has_extra_turn(self) -> bool:
        """Whether what is in radians already is multiplied by 2π."""
        even = any(number % 2 == 0 for number in self.numbers)
        return bool(self.frequency) and self.pi == 2 * self.hertz + self.radians and even

    @property
    def converts_rpm(self) -> bool:
        """Whether it has the 2π/60 or π/30 of a textbook, where the minutes are gone already."""
        return self.unit == "rpm" and bool(self.hertz and self.pi and self.numbers & {30.0, 60.0})

    @property
    def angular(self) -> bool | None:
        """Of a frequency: whether it is in rad/s or in Hz, if that can be told. sqrt(k / m) is in rad/s."""
        natural = not self.frequency and (self.stiffness, self.inertia) == (0.5, -0.5)
        if self.hides_pi or self.free or not (natural or self.frequency == 1):
            return None
        return {0.0: True, -1.0: False}.get(self.pi - self.hertz)


class MixedUnits(ValueError):
    """Hz and rad/s are added, compared or divided. ``term`` is the one in Hz."""

    def __init__(self, term: Term) -> None:
        self.term = term


def term_of_unit(unit: Unit, name: str) -> Term:
    hertz = power_of_cycles(unit)
    dimension = unit.dimension
    is_inertia = dimension.kg == 1 and dimension.s == 0 and dimension.m >= 0  # a cable's kg/m goes with Hz
    return Term(
        hertz=hertz,
        radians=1 if unit.angular else 0,
        inertia=1 if is_inertia else 0,
        stiffness=1 if (dimension.kg, dimension.s) == (STIFFNESS.kg, STIFFNESS.s) and dimension.m in (0, 2) else 0,
        name=name,
        unit=unit.text,
        timed=not hertz and not unit.angular and dimension.s != 0,
    )


def term_of(root: Expr, named: Callable[[str], Term], in_function: Callable[[Term], None]) -> Term:
    """``in_function`` is shown each argument of sin, cos and exp. Raises `MixedUnits`."""
    found: dict[Expr, Term] = {}
    for node in root.nodes:
        parts = [found[arg] for arg in node.args]
        if node.op in ("sin", "cos", "exp"):
            in_function(parts[0])
        found[node] = named(node.name) if node.op == "name" else _combine(node, parts)
    return found[root]


def _combine(node: Expr, parts: list[Term]) -> Term:
    if node.is_number:
        return Term(pi=1) if node.value == math.pi else Term(numbers=frozenset({node.value}))
    if node.op in ("*", "/"):
        return parts[0] * (parts[1] if node.op == "*" else parts[1] ** -1)
    if node.op in ("^", "sqrt"):
        power = substitute(node.args[-1], {})
        if node.op == "sqrt" or power.is_number:
            return parts[0] ** (0.5 if node.op == "sqrt" else power.value)
    if node.op in ("^", "sign", "exp", "log", "sin", "cos", "tanh"):
        return Term(state=any(part.state for part in parts))
    terms = parts[1:] if node.op == "where" else parts
    _check_alike(terms)
    return Term() if node.op[0] in "<>=!" else one_for_all(terms)


def _check_alike(terms: list[Term]) -> None:
    for term in terms:
        if term.hertz and term.radians == -term.hertz and term.lacks_turn:
            raise MixedUnits(term)
    for term in (term for term in terms if term.lacks_turn and not term.free):
        if any(other.radians == term.hertz and not (other.pi or other.free or other.hides_pi) for other in terms):
            raise MixedUnits(term)


def one_for_all(terms: Iterable[Term]) -> Term:
    """The term that stands for a sum: the one most open to a slip of 2π."""

    def doubt(term: Term) -> tuple[bool, ...]:
        weighty = bool(term.inertia or term.stiffness)
        return term.lacks_turn or term.has_extra_turn, bool(term.frequency), term.state, term.timed, weighty

    return max(terms, key=doubt, default=Term())
