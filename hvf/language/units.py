"""Units from a short table of our own, and values: numbers, quantities and expressions.

A general unit library reads ``g`` as gram and ``Ns`` as newtons, and doubles the start-up time. Here a unit is an
expression over exact names, and the algebra that reads it also checks the dimensions of the user's expressions.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import final

from hvf.errors import clip, suggest
from hvf.language.expressions import Expr, evaluate, number, substitute
from hvf.language.syntax import NAME, NUMBER, parse, plain

GRAVITY = 9.80665


def unit_text(powers: Mapping[str, float]) -> str:
    """Such as kN*s/m^2, from each named unit's power."""

    def raised(name: str, power: float) -> str:
        return name if power == 1 else f"{name}^{power:g}"

    above = [raised(name, power) for name, power in powers.items() if power > 0]
    below = [raised(name, -power) for name, power in powers.items() if power < 0]
    return "/".join(["*".join(above) or "1", *below])


@dataclass(frozen=True)
class Dimension:
    """Powers of the base units."""

    kg: float = 0
    m: float = 0
    s: float = 0
    V: float = 0
    K: float = 0

    def __mul__(self, other: "Dimension") -> "Dimension":
        return Dimension(*(round(a + b, 9) for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    def __pow__(self, power: float) -> "Dimension":
        return Dimension(*(round(a * power, 9) for a in vars(self).values()))

    def __truediv__(self, other: "Dimension") -> "Dimension":
        return self * other**-1

    def __str__(self) -> str:
        """The SI unit as an engineer writes it: N/m, not kg/s^2."""
        if self == FORCE / LENGTH**2:
            return "N/m^2"
        powers = {"N": self.kg, **vars(self / FORCE**self.kg)} if self.kg and self.s else vars(self)
        return unit_text(powers)

    @property
    def described(self) -> str:
        return f"{_KINDS[self]} ({self})" if self in _KINDS and self != PURE else _KINDS.get(self, str(self))


PURE, MASS, LENGTH, DURATION = Dimension(), Dimension(kg=1), Dimension(m=1), Dimension(s=1)
FREQUENCY, VELOCITY, ACCELERATION = Dimension(s=-1), Dimension(m=1, s=-1), Dimension(m=1, s=-2)
FORCE = MASS * ACCELERATION
STIFFNESS, DAMPING = FORCE / LENGTH, FORCE / VELOCITY

_KINDS = {PURE: "a pure number", MASS: "a mass", LENGTH: "a length", DURATION: "a time", FREQUENCY: "a frequency"}
_KINDS |= {VELOCITY: "a velocity", ACCELERATION: "an acceleration", FORCE: "a force", STIFFNESS: "a stiffness"}
_KINDS |= {DAMPING: "a damping coefficient"}

_POUND, _INCH = 0.45359237, 0.0254
_LBF = _POUND * GRAVITY
_PREFIXES = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "c": 1e-2, "k": 1e3, "M": 1e6, "G": 1e9}


def _family(name: str, prefixes: str, factor: float = 1.0) -> dict[str, float]:
    return {name: factor} | {prefix + name: _PREFIXES[prefix] * factor for prefix in prefixes}


_FACTORS: dict[Dimension, dict[str, float]] = {
    PURE: {"percent": 0.01, "deg": math.pi / 180, "strain": 1.0, "microstrain": 1e-6} | _family("rad", "muµμ"),
    MASS: {"kg": 1.0, "gram": 1e-3, "Mg": 1e3, "t": 1e3, "tonne": 1e3, "lb": _POUND, "slug": _LBF / (12 * _INCH)},
    LENGTH: _family("m", "nuµμmck") | {"in": _INCH, "inch": _INCH, "mil": _INCH / 1000, "ft": 12 * _INCH},
    DURATION: _family("s", "nuµμm") | {"sec": 1.0, "min": 60.0, "h": 3600.0, "day": 86400.0},
    FREQUENCY: _family("Hz", "mk") | {"rpm": 1 / 60},
    ACCELERATION: {"g": GRAVITY, "gal": 0.01, "Gal": 0.01},
    FORCE: _family("N", "mkMG") | {"kgf": GRAVITY, "tf": 1e3 * GRAVITY, "lbf": _LBF, "kip": 1e3 * _LBF},
    FORCE * LENGTH: _family("Nm", "kM") | _family("J", "kM") | {"Nmm": 1e-3},
    FORCE * DURATION: _family("Ns", "kM"),
    FORCE / LENGTH**2: _family("Pa", "kMG") | {"bar": 1e5, "psi": _LBF / _INCH**2, "ksi": 1e3 * _LBF / _INCH**2},
    Dimension(V=1): _family("V", "uµμmk"),
    Dimension(K=1): {"K": 1.0},
}
_TABLE = {name: (factor, dimension) for dimension, family in _FACTORS.items() for name, factor in family.items()}
_SPELLINGS = {"kips": "kip", "volt": "V", "volts": "V", "newton": "N", "newtons": "N", "hz": "Hz", "hertz": "Hz"}
_SPELLINGS |= dict.fromkeys(["meter", "meters", "metre", "metres"], "m") | {"inches": "in", "kn": "kN", "mpa": "MPa"}
_SPELLINGS |= dict.fromkeys(["sec", "secs", "second", "seconds"], "s") | {"msec": "ms", "usec": "us", "gpa": "GPa"}
_SPELLINGS |= dict.fromkeys(["hr", "hrs", "hour", "hours"], "h") | dict.fromkeys(["mins", "minute", "minutes"], "min")
_SPELLINGS |= dict.fromkeys(["millisec", "millisecond", "milliseconds"], "ms") | {"days": "day", "feet": "ft"}
_SPELLINGS |= dict.fromkeys(["millimeter", "millimeters", "millimetre", "millimetres"], "mm") | {"mils": "mil"}
_SPELLINGS |= dict.fromkeys(["microsecond", "microseconds"], "us") | dict.fromkeys(["micron", "microns"], "um")
_AMBIGUOUS = dict.fromkeys(["ton", "tons"], "t (1000 kg), tf (its weight), or the value in lb or lbf")
_AMBIGUOUS |= {"mg": "Mg for a mass, or the value in g for an acceleration", "lbs": "lb (a mass) or lbf (a force)"}
_MISTYPED = {"mPa": "MPa for megapascals, or the value in Pa"}
"""Ambiguous in just this case of letters. In any other, it is one of the spellings."""


class AmbiguousUnit(ValueError):
    """It is a unit, but may be either of two."""


def in_usual_case(text: str) -> str:
    """A heading in capitals has its units in capitals too: MM is mm, and KN/M is kN/m."""

    def usual(found: re.Match[str]) -> str:
        alike = [name for name in (*_TABLE, *_AMBIGUOUS) if name.upper() == found[0]]
        if found[0] not in _TABLE and len(alike) > 1:
            raise AmbiguousUnit(f"The unit '{found[0]}' may be {' or '.join(alike)}.")
        return alike[0] if len(alike) == 1 else found[0]

    return re.sub(r"[^\W\d]+", usual, text) if text.isupper() else text


_PURE_QUANTITIES = ("deg", "°", "rad", "strain")


@final
@dataclass(frozen=True)
class Unit:
    """``factor`` takes a number in this unit to SI. Hz and rad/s both have factor 1, and differ in ``angular``."""

    text: str
    factor: float
    dimension: Dimension
    angular: bool | None = None

    @property
    def si(self) -> str:
        if self.dimension == FREQUENCY and self.angular is not None:
            return "rad/s" if self.angular else "Hz"
        return "" if self.dimension == PURE else str(self.dimension)

    @property
    def to_hertz(self) -> float:
        """The factor that takes a frequency in this unit to Hz."""
        return self.factor / (2 * math.pi if self.angular else 1)

    @property
    def is_scaled(self) -> bool:
        """Whether a number in this unit differs from the same number in SI."""
        return not math.isclose(self.factor, 1.0)

    @property
    def is_ratio(self) -> bool:
        """Whether a plain number is as usual a way to write it: 0.05 for 5%, but not 0.52 for 30 deg."""
        return self.dimension == PURE and not any(word in self.text.lower() for word in _PURE_QUANTITIES)


_SPACED = r"(?<=[\w)])(?:\s+|[-.])(?=[^\W\d])"
_PARTED_PREFIX = r"^(?:K[\s.-]+(?:N|Pa|Hz|V|g)|m[\s.-]+(?:m|V))\b"
"""K N is more likely kilonewtons than kelvin newtons."""
_UNIT_OPERATIONS = {"number", "name", "*", "/", "^", "neg"}
_RUN_TOGETHER = (r"\b([cm]?m|rad|[kM]?N|kg)(s\^-\d)", r"\b([kM]?Ns?|kg)([cm]?m\^-?\d)")
"""In ms^-2, Nm^-1 and kNm^2 the power belongs to the last unit alone."""


def _formula(text: str) -> Expr:
    formula = re.sub(r"^/", "1/", plain(text)).replace("%", "percent").replace("°", "deg")
    formula = re.sub(r"(?<=[^\W\d])(-?\d)", r"^\1", formula.replace("**", "^"))
    formula = re.sub(r"\^[({](-\d)[)}]", r"^\1", formula)
    if re.search(_PARTED_PREFIX, formula):
        raise AmbiguousUnit(f"The unit '{clip(text)}' is ambiguous. Join a prefix to its unit, as in kN or mm.")
    if re.search(_SPACED, formula.partition("/")[2]) and "(" not in formula:
        raise ValueError(f"The unit '{clip(text)}' is ambiguous. Put brackets round all that is below the stroke.")
    formula = re.sub(_SPACED, "*", formula)
    for pattern in _RUN_TOGETHER:
        formula = re.sub(pattern, r"(\1*\2)", formula)
    try:
        return parse(formula)
    except ValueError:
        raise ValueError(f"Cannot read the unit '{clip(text)}'. Write it like kN*s/m or m/s^2.") from None


def _table_name(written: str) -> str:
    name = written if written in _TABLE else _SPELLINGS.get(written.lower(), written)
    instead = _MISTYPED.get(written) or _AMBIGUOUS.get(name)
    if instead:
        raise AmbiguousUnit(f"The unit '{written}' is ambiguous. Write {instead}.")
    if name not in _TABLE:
        raise ValueError(f"'{clip(name)}' is not a known unit. {suggest(name, _TABLE, 'units')}")
    return name


@cache
def parse_unit(text: str) -> Unit:
    """Read ``kN*s/m``, ``kN s/m``, ``m/s2``, ``ms^-2``, ``%`` and the like. Raises ValueError with the fix."""
    tree = _formula(text)
    names = {written: _table_name(written) for written in sorted(tree.names)}
    dimension = dimension_of(tree, {written: _TABLE[name][1] for written, name in names.items()}, literal=PURE)
    numbers = float(evaluate(tree, dict.fromkeys(names, 1.0)))
    if dimension is None or numbers != 1 or not {node.op for node in tree.nodes} <= _UNIT_OPERATIONS:
        raise ValueError(f"Cannot read the unit '{clip(text)}'. A quantity is one number and its unit, as in 8 MN/m.")
    factor = float(evaluate(tree, {written: _TABLE[name][0] for written, name in names.items()}))
    angular = None
    if dimension == FREQUENCY and any(name.endswith(("rad", "deg", "Hz", "rpm")) for name in names.values()):
        angular = any(name.endswith(("rad", "deg")) for name in names.values())
    return Unit(text.strip(), factor, dimension, angular)


@cache
def powers_in(unit: Unit) -> Mapping[str, float]:
    """The named units that make up this one, each with its power: kN to the 1 and mm to the -1 for kN/mm."""
    tree = _formula(unit.text)
    ones = dict.fromkeys(tree.names, 1.0)
    return {_table_name(name): round(math.log2(evaluate(tree, ones | {name: 2.0})), 9) for name in sorted(ones)}


def power_of_cycles(unit: Unit) -> float:
    """That of Hz or rpm in it: 2 for kHz^2, and 0 for rad/s."""
    return sum(power for name, power in powers_in(unit).items() if name.endswith(("Hz", "rpm")))


def is_weight_of(force: Unit, mass: Unit) -> bool:
    """Whether the first is to the second as lbf is to lb, or kgf/cm to kg/cm."""
    return force.dimension == mass.dimension * ACCELERATION and math.isclose(force.factor, mass.factor * GRAVITY)


def unit_advice(one: Dimension, other: Dimension) -> str:
    """What to do about two dimensions that should be alike."""
    if one.kg and other.kg and ACCELERATION in (one / other, other / one):
        return "Check the units: lb, kg and t are masses, and their weights are lbf, kgf and tf."
    return "Check the units. In a formula a whole number is pure: if it has a unit, name it in `parameters`."


LARGEST_PURE = 999
"""Beam formulas have factors such as 48, 384 and 768. A larger number, or a round hundred, is likely a quantity."""


def is_pure_number(value: float) -> bool:
    return value == math.pi or (value.is_integer() and abs(value) <= LARGEST_PURE and value % 100 != 0)


class _Factor(Enum):
    """Pure in a product with a quantity, as in ``48 * E * I``. Alone or in a sum it may stand for any unit."""

    PURE = 0


_Found = Dimension | _Factor | None


def dimension_of(
    root: Expr, known: Mapping[str, Dimension | None], literal: Dimension | None = None, pure_factors: bool = True
) -> Dimension | None:
    """The dimension of an expression, or None where it rests on a plain number, which may stand for any unit.

    With ``pure_factors``, small whole numbers, π and the values of functions are pure in a product. With ``literal``,
    every number has that dimension. Raises ValueError where unlike dimensions are added or compared.
    """
    factor = literal or (_Factor.PURE if pure_factors else None)
    found: dict[Expr, _Found] = {}
    for node in root.nodes:
        if node.args:
            found[node] = _combine(node, [found[arg] for arg in node.args], factor)
        elif node.is_number:
            found[node] = factor if is_pure_number(node.value) else literal
        else:
            found[node] = known.get(node.name)
    result = found[root]
    return result if isinstance(result, Dimension) else None


def _combine(node: Expr, parts: list[_Found], function_value: _Found) -> _Found:
    first = parts[0]
    if node.op in ("*", "/"):
        return _product(first, parts[1], 1 if node.op == "*" else -1)
    if node.op in ("^", "sqrt"):
        power = number(0.5) if node.op == "sqrt" else substitute(node.args[1], {})
        if not power.is_number or node.args[0] == number(10):  # 10^6 is no small number
            return None
        return first**power.value if isinstance(first, Dimension) else first
    if node.op in ("sign", "exp", "log", "sin", "cos", "tanh"):
        return function_value
    terms = parts[1:] if node.op == "where" else parts
    alike = list(dict.fromkeys(term for term in terms if isinstance(term, Dimension)))
    if len(alike) > 1:
        raise ValueError(
            f"It adds or compares {alike[0].described} and {alike[1].described}. {unit_advice(*alike[:2])}"
        )
    if node.op[0] in "<>=!":
        return function_value
    if alike:
        return alike[0]
    return None if None in terms else _Factor.PURE


def _product(left: _Found, right: _Found, power: int) -> _Found:
    if left is None or right is None:
        return None
    if isinstance(left, Dimension) and isinstance(right, Dimension):
        return left * right**power
    first = left if isinstance(left, Dimension) else PURE
    second = right if isinstance(right, Dimension) else PURE
    product = first * second**power
    return _Factor.PURE if product == PURE else product  # 40 * (1 - loss) may still be a stiffness


@dataclass(frozen=True)
class Value:
    """What the user wrote for a value: an expression in SI, with its unit if it was a quantity."""

    expr: Expr
    unit: Unit | None = None


_QUANTITY = re.compile(rf"(?P<number>[-+]?(?>{NUMBER}))\s*(?P<unit>[%°]|(?:{NAME}|(?<=\s)1/).*)", re.DOTALL)


def parse_value(raw: float | str) -> Value:
    """Read a number, a quantity (a number and then a unit) or an expression. Raises ValueError with the fix."""
    unit = None
    quantity = _QUANTITY.fullmatch(plain(raw)) if isinstance(raw, str) else None
    if not isinstance(raw, str):
        expr = number(raw)
    elif quantity:
        try:
            unit = parse_unit(quantity["unit"])
        except ValueError as error:
            raise ValueError(f"{error} (For a product, write {quantity['number']} * ...)") from None
        expr = number(float(quantity["number"]) * unit.factor)
    else:
        expr = parse(raw)
    if not expr.names and not math.isfinite(evaluate(expr, {})):
        raise ValueError(f"'{clip(str(raw))}' is not a finite number. Give a finite value.")
    return Value(expr, unit)
