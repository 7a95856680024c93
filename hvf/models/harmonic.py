"""The steady response of a model that is linearised at rest, for exp(+iωt): its FRFs, and its spectra.

Throughout, s = iω over the *lines*, and a *source* is an input of unit size, with all others at 0.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.language.expressions import ONE, ZERO, Expr, derivative, evaluate, substitute
from hvf.models import Prediction
from hvf.models.records import FrfRecord
from hvf.models.spectra import DensityRecord

HarmonicRecord = FrfRecord | DensityRecord

FORCE = "force"
DERIVATIVES = {"displacement": 0, "velocity": 1, "relative_acceleration": 2}
BLOCK_NUMBERS = 1 << 17
"""Complex numbers that are worked on at once: few enough for the processor's cache."""


def sources_of(record: HarmonicRecord) -> tuple[str, ...]:
    return (record.per,) if isinstance(record, FrfRecord) else tuple(record.white)


def slope_at_rest(expr: Expr, name: str, bindings: Mapping[str, Expr]) -> Expr:
    """In the sampled parameters. Whatever else it names is a signal, and is 0 at rest."""
    slope = derivative(expr, {name: ONE})
    return substitute(slope, {other: bindings.get(other, ZERO) for other in slope.names})


def table(rows: Sequence[Sequence[Expr]], width: int, values: Values, count: int) -> Array:
    """``[n, len(rows), width]``."""
    found = np.empty((count, len(rows), width))
    for i, row in enumerate(rows):
        for j, expr in enumerate(row):
            found[:, i, j] = evaluate(expr, values)
    return found


@dataclass(frozen=True)
class Term:
    """``slope`` times a reading: the `FORCE` of an element, or one of the `DERIVATIVES` of a place."""

    slope: Expr
    kind: str
    of: str


@dataclass(frozen=True)
class LinearOutput:
    """The sum of its ``terms``, and of what each source adds ``directly``."""

    terms: tuple[Term, ...]
    directly: tuple[Expr, ...]

    @staticmethod
    def of(expr: Expr, sources: Sequence[str], bindings: Mapping[str, Expr]) -> "LinearOutput":
        """``expr`` must not read an absolute acceleration, nor a state."""
        terms = []
        for name in sorted(expr.names):
            kind, bracket, rest = name.partition("(")
            if bracket:
                terms.append(Term(slope_at_rest(expr, name, bindings), kind, rest.removesuffix(")")))
        return LinearOutput(tuple(terms), tuple(slope_at_rest(expr, source, bindings) for source in sources))

    def response(self, motions: Mapping[str, Array], forces: Mapping[str, Array], s: Array, values: Values) -> Array:
        """From the displacement of each place and the force of each element, all ``[n, sources, lines]``."""
        count = max((len(value) for value in values.values()), default=1)
        total = table([self.directly], len(self.directly), values, count).swapaxes(1, 2)
        for term in self.terms:
            reading = forces[term.of] if term.kind == FORCE else motions[term.of] * s ** DERIVATIVES[term.kind]
            total = total + evaluate(term.slope, values).reshape(-1, 1, 1) * reading
        return total


def named_in(outputs: Sequence[LinearOutput], forces: bool) -> list[str]:
    """The elements whose forces they read, or else the places whose motions they read."""
    return sorted({term.of for output in outputs for term in output.terms if (term.kind == FORCE) == forces})


def in_blocks(
    record: HarmonicRecord, solve: Callable[[Values, int], Sequence[Array]], values: Values, count: int, size: int
) -> Prediction:
    """What the record asks for, from ``solve``'s outputs ``[n, sources, lines]``.

    ``size`` is about the numbers that it holds for each set and line.
    """
    lines = len(record.frequencies)
    whole = np.empty((len(record.outputs), count, len(sources_of(record)), lines), dtype=complex)
    block = max(1, BLOCK_NUMBERS // (size * lines))
    for first in range(0, count, block):
        sets = slice(first, first + block)
        found = solve(of_sets(values, sets), min(block, count - first))
        for output, part in zip(whole, found, strict=True):
            output[sets] = part
    if isinstance(record, FrfRecord):
        return Prediction(dict(zip(record.outputs, whole[:, :, 0], strict=True)))
    densities = table([list(record.white.values())], len(record.white), values, count)
    whole *= np.sqrt(densities).swapaxes(1, 2)
    return Prediction(dict(zip(record.outputs, whole, strict=True)))
