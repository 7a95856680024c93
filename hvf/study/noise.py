"""A class's noise models, laid on the measured channels."""

import re
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.correlation import LAGS
from hvf.inference.families import FAMILIES
from hvf.language.expressions import ONE, ZERO, Expr, call
from hvf.language.units import PURE, Dimension, Unit
from hvf.likelihood.channel import Channel
from hvf.likelihood.noise import Noise
from hvf.likelihood.observations.modes import DampingChannel, FrequencyChannel
from hvf.study.columns import column_of, numbers, source_of, stated_unit
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.radians import in_hertz
from hvf.study.scope import Scope
from hvf.study.specs import ComponentSpec, NoiseSpec, TableSpec

MAX_COVARIANCE = 5000
ASYMMETRY = 1e-5
"""Mirror entries of a covariance that was printed to six digits differ by up to this much correlation."""
LEAST_SHARE = 1e-3
"""No shape is measured more finely than this share of its largest entry."""
SWINGING = 0.2
"""A signal with this share of its readings on each side of zero passes through it."""

_RELATIVE = re.compile(r"(?P<share>.*?[\w%)])\s*(?:(?<=%)|\s)(?:of\s+)?(?P<of>rms|each)", re.IGNORECASE | re.DOTALL)


def read_noise(scope: Scope, node: Node, channel: Channel, parts: int = 1, scale: Noise | None = None) -> Noise:
    """In the study's own parameter names. ``parts`` is the number of outputs stacked in the channel.

    The caller may have found the noise's ``scale``, and the study then gives no sigma.
    """
    context = scope.context
    spec = context.spec(node, NoiseSpec)
    for key, family in (("dof", "student_t"), ("components", "mixture")):
        if bool(node[key]) != (spec.family == family):
            message = f"`family: {family}` and `{key}` go together. Give both, or neither."
            raise context.refuse(node[key] or node["family"], message)
    need = channel.unit and channel.unit.dimension
    if node["averages"] and scale is None:
        raise context.refuse(node["averages"], "Only an FRF with its coherence takes `averages`. Give `sigma` instead.")
    correlation = _correlation(scope, node["correlation"], channel)
    noise = replace(scale or Noise(), family=FAMILIES[spec.family], correlation=correlation, parts=channel.noise.parts)
    if node["covariance"]:
        for key in ("floor", "correlation", "components"):
            if node[key]:
                raise context.refuse(node[key], f"A covariance matrix says all that `{key}` would. Keep one of them.")
        covariance = context.once(_covariance, context, node["covariance"], _Spanned.of(channel, parts))
        noise = replace(noise, covariance=covariance, correlation=ZERO)
        noise = replace(noise, sigma=scope.positive(node["sigma"], PURE)) if node["sigma"] else noise
    elif parts > 1:
        raise context.refuse(node, "Outputs are joined with + only to share a `covariance`. Give one, or part them.")
    elif spec.family == "mixture":
        if node["sigma"]:
            raise context.refuse(node["sigma"], "Each component of a mixture has its own sigma. Remove this one.")
        if node["floor"]:
            raise context.refuse(node["floor"], "A mixture has no `floor`. Remove it, or raise its components' sigmas.")
        return _mixture(scope, node["components"], channel, noise)
    elif node["sigma"]:
        noise = _scaled(scope, node, channel, noise, need)
    elif scale is None:
        raise context.refuse(node, "'sigma' is missing. Give the noise's scale, such as 0.5 mm or 20% rms.")
    return replace(noise, shape=(scope.positive(node["dof"], PURE),)) if node["dof"] else noise


def outputs_in(key: str) -> list[str]:
    """The outputs that an entry of `noise` joins with +."""
    return [part.strip() for part in key.split("+")]


def _correlation(scope: Scope, node: Node, channel: Channel) -> Expr | None:
    if not node:
        return None
    expr = scope.expr(node, PURE)
    known = scope.constant(expr)
    if known is not None and not -1 < known < 1:
        raise scope.context.refuse(node, "A correlation lies strictly between -1 and 1. Check its value.")
    if not channel.is_signal and known != 0:
        raise scope.context.refuse(node, "Only the samples of an output have a lag-one correlation. Remove it.")
    return expr


def _from_si(channel: Channel, unit: Unit | None) -> float:
    """What takes a sigma in SI units to the channel's own: rad/s is SI, but frequencies are compared in Hz."""
    return channel.sigma_factor(unit) / unit.factor if unit else 1.0


def _as_compared(scope: Scope, node: Node, expr: Expr, channel: Channel) -> Expr:
    """The same for an expression, whose unit may be that of the parameter that it names."""
    return in_hertz(scope, node, expr) if isinstance(channel, FrequencyChannel) else expr


@dataclass(frozen=True, eq=False)
class _Scale:
    """A sigma or a floor: ``size`` times ``each`` value's own factor, or a share ``of_model``."""

    size: Expr
    each: Array | None = None
    of_model: bool = False


def _sigma(scope: Scope, node: Node, channel: Channel) -> _Scale:
    context = scope.context
    relative = _RELATIVE.fullmatch(node.text.strip())
    if not relative:
        return _absolute(scope, node, channel)
    share = scope.positive(node.holding(relative["share"]), PURE)
    if relative["of"].lower() == "each":
        # A share of the measured value would favour the readings that happen to be low.
        of_model = channel.is_signal or isinstance(channel, DampingChannel)
        return _Scale(share, of_model=True) if of_model else _Scale(share, np.abs(channel.measured))
    own = channel.bare_scales()
    rms = channel.rms if own is None else float(np.std(channel.measured / own))
    if channel.rms <= 1e-12 * np.abs(channel.measured).max():
        message = f"'{channel.name}' in record '{channel.record}' does not vary, so its rms about the mean is 0."
        raise context.refuse(node, f"{message} Give sigma as a value.")
    return _Scale(share * rms, own)


def _absolute(scope: Scope, node: Node, channel: Channel) -> _Scale:
    unit, own = scope.context.value(node).unit, channel.bare_scales()
    in_percent = channel.takes_percent or own is not None or (channel.unit and channel.unit.text == "%")
    if unit and unit.text == "%" and not in_percent:
        raise scope.context.refuse(node, f"{node.text} of what? Write `{node.text} rms` or `{node.text} each`.")
    size, dimension = scope.positive(node, channel.unit and channel.unit.dimension), scope.measure(node)[1]
    if own is None or dimension not in (None, PURE):
        return _Scale(_as_compared(scope, node, size, channel))
    known = scope.constant(size)
    if known is not None and not LEAST_SHARE <= known < 1 and LEAST_SHARE <= known / np.median(own) < 1:
        cause = "The sigma of shapes is a share of each one's largest entry, whatever their scale."
        raise scope.context.refuse(node, f"{cause} For {known:g} in their scale, write {known / np.median(own):.2g}.")
    return _Scale(size, own)


def _scaled(scope: Scope, node: Node, channel: Channel, noise: Noise, need: Dimension | None) -> Noise:
    context = scope.context
    if node["sigma"].is_scalar:
        sigma = _sigma(scope, node["sigma"], channel)
    else:
        sigma = _Scale(ONE, _per_sample(context, node["sigma"], channel, need))
    floor = _sigma(scope, node["floor"], channel) if node["floor"] else None
    if floor and floor.of_model:
        sigma, floor = floor, sigma  # the larger of two scales, whichever is called the floor
    if sigma.of_model:
        return _proportional(context, node, channel, replace(noise, share=sigma.size), floor)
    if floor:
        sigma = _larger(scope, node["floor"], sigma, floor)
    if sigma.each is not None and not (sigma.each > 0).all():
        raise context.refuse(node["sigma"], f"This gives a value of '{channel.name}' no noise at all. Add a `floor`.")
    return replace(noise, sigma=sigma.size, scales=sigma.each)


def _larger(scope: Scope, node: Node, one: _Scale, other: _Scale) -> _Scale:
    if one.each is None and other.each is None:
        return _Scale(call("max", one.size, other.size))
    first, second = scope.constant(one.size), scope.constant(other.size)
    if first is None or second is None:
        raise scope.context.refuse(node, "With a sigma per sample, sigma and floor must both be certain values.")
    factors = [1.0 if scale.each is None else scale.each for scale in (one, other)]
    return _Scale(ONE, np.maximum(first * factors[0], second * factors[1]))


def _proportional(context: Context, node: Node, channel: Channel, noise: Noise, floor: _Scale | None) -> Noise:
    if floor and floor.of_model:
        raise context.refuse(node["floor"], "Both sigma and floor are shares of each value. Give the floor as a value.")
    if floor:
        return replace(noise, sigma=floor.size, scales=floor.each)
    negative = np.mean(channel.measured < 0)
    swings = len(channel) > LAGS and min(negative, 1 - negative) > SWINGING
    if noise.parts == 1 and (swings or not channel.measured.all()):
        cause = f"'{channel.name}' reaches zero, where a share of its value is no noise at all."
        raise context.refuse(node["sigma"], f"{cause} Add a `floor`, such as the sensor's own noise.")
    return replace(noise, sigma=ZERO)


def _table(context: Context, node: Node, need: Dimension | None, whole: bool) -> tuple[Array, Unit | None]:
    """Numbers in the study or in a file, and their unit."""
    if not node.entries:
        return numbers(context, node), None
    context.spec(node, TableSpec)
    unit = context.unit(node["unit"]) if node["unit"] else None
    if node["values"]:
        values = numbers(context, node["values"])
    elif whole:
        with context.about_file(node):
            values = source_of(context, node).table(node["variable"].text or node["column"].text or None)
    else:
        column = column_of(context, node, node["column"])
        values, unit = column.values, unit or stated_unit(context, node["unit"], column)
    context.check_dimension(node["unit"], unit and unit.dimension, need, "This")
    return values, unit


def _per_sample(context: Context, node: Node, channel: Channel, need: Dimension | None) -> Array:
    if not node.entries and any(isinstance(item.value, str) for item in node):
        quantities = [context.constant(item, need) for item in node]
        values = channel.sigmas(np.array([value * _from_si(channel, unit) for value, unit in quantities]), None)
    else:
        need = channel.sigma_dimension(context.unit(node["unit"]) if node["unit"] else None)
        listed, unit = _table(context, node, need, whole=channel.is_table)
        values = channel.sigmas(listed.ravel(), unit)
    if len(values) != len(channel) or not (values >= 0).all():
        message = f"Give a sigma of 0 or more for each of the {len(channel):,} values of '{channel.name}'."
        raise context.refuse(node, f"{message} There are {np.sum(values >= 0):,} here.")
    return values


@dataclass(frozen=True)
class _Spanned:
    """What a covariance is of: ``size`` values of so many ``parts``. Classes that agree on this share the matrix.

    Modes are some ``rows`` of a table, and the matrix may be of the whole table.
    """

    size: int
    parts: int
    dimension: Dimension | None
    in_hertz: bool
    table_length: int = 0
    rows: tuple[int, ...] = ()

    @staticmethod
    def of(channel: Channel, parts: int) -> "_Spanned":
        dimension = channel.unit and channel.unit.dimension
        spanned = _Spanned(len(channel), parts, dimension, isinstance(channel, FrequencyChannel))
        if channel.is_signal or channel.source is None:
            return spanned
        table_length, rows = channel.source
        return replace(spanned, table_length=table_length, rows=tuple(rows.tolist()))


def _covariance(context: Context, node: Node, spanned: _Spanned) -> Array:
    size, parts = spanned.size, spanned.parts
    if size > MAX_COVARIANCE:
        raise context.refuse(
            node, f"A covariance may span {MAX_COVARIANCE:,} samples, not {size:,}. Use `correlation`."
        )
    matrix, unit = _table(context, node, spanned.dimension, whole=True)
    factor = 1.0
    if unit:
        factor = unit.to_hertz if spanned.in_hertz else unit.factor
    if parts > 1 and matrix.shape == (parts, parts) and size % parts == 0:  # between the outputs, at each instant
        matrix = np.kron(matrix, np.eye(size // parts))
    if spanned.rows and matrix.shape == (spanned.table_length, spanned.table_length):
        matrix = matrix[np.ix_(spanned.rows, spanned.rows)]
    if matrix.shape != (size, size):
        shape = " × ".join(map(str, matrix.shape))
        raise context.refuse(
            node, f"This matrix is {shape}, for {size:,} compared samples. Give a row and column each."
        )
    spread = np.sqrt(np.abs(np.diag(matrix)))
    if not (np.abs(matrix - matrix.T) <= ASYMMETRY * np.outer(spread, spread)).all():
        raise context.refuse(
            node, "A covariance matrix is symmetric and has no gaps, but this is not. Check its entries."
        )
    matrix = (matrix + matrix.T) / 2 * factor**2
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        message = "This covariance matrix is not positive definite. Check it, or add some white noise to its diagonal."
        raise context.refuse(node, message) from None
    return matrix


def _mixture(scope: Scope, node: Node, channel: Channel, noise: Noise) -> Noise:
    """Scaled by its own RMS, so that the misfit of a true model is 1."""
    components = []
    for part in node:
        scope.context.spec(part, ComponentSpec)
        sigma = _sigma(scope, part["sigma"], channel)
        if sigma.of_model or sigma.each is not None:
            raise scope.context.refuse(
                part["sigma"], "A component has one sigma for all samples. Give a value, or rms."
            )
        mean = ZERO
        if part["mean"]:
            stated = scope.expr(part["mean"], channel.unit and channel.unit.dimension)
            mean = _as_compared(scope, part["mean"], stated, channel)
        components.append((scope.positive(part["weight"], PURE), mean, sigma.size))
    if not components:
        raise scope.context.refuse(node, "Give a list of components, each {weight, mean, sigma}.")
    total = sum((weight for weight, _, _ in components), ZERO)
    scale = call("sqrt", sum((weight * (mean**2 + sd**2) for weight, mean, sd in components), ZERO) / total)
    shape = tuple(part for weight, mean, sd in components for part in (weight / total, mean / scale, sd / scale))
    return replace(noise, sigma=scale, shape=shape)
