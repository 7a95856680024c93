"""The forces along axes, gathered so that each axis costs the kernel as few operations as it can.

Parallel elements and dashpots become one force K(u)·u + C(v)·v + the rest, which then acts once on each DOF.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hvf.language.expressions import ONE, ZERO, Expr
from hvf.models.structure.vectors import MINUS_ONE, Vector

_DEEPEST_PRODUCT = 8
"""A factor is sought through so many nested products. One that lies deeper only costs an operation more."""


@dataclass
class Links:
    """``readings`` has each DOF's displacement and velocity, by the name of its probe."""

    readings: Mapping[str, Expr]
    _forces: dict[Vector, list[Expr]] = field(default_factory=dict)

    def add(self, axis: Vector, force: Expr) -> None:
        """A force that is positive when it resists a stretch along the axis."""
        self._forces.setdefault(axis, []).append(force)

    def joins(self, axis: Vector) -> bool:
        return axis in self._forces

    def net(self) -> dict[str, Expr]:
        """The force on each DOF."""
        pulls: dict[str, list[Expr]] = {}
        drags: dict[str, list[Expr]] = {}
        for axis in sorted(self._forces, key=lambda axis: axis.dofs[::-1]):
            motions = [axis.dot(kind, self.readings) for kind in ("displacement", "velocity")]
            force = _gathered(self._forces[axis], motions)
            for dof, weight in axis.terms:
                if weight == MINUS_ONE:
                    pulls.setdefault(dof, []).append(force)
                else:
                    drags.setdefault(dof, []).append(weight * force)
        return {dof: sum(pulls.get(dof, ()), ZERO) - sum(drags.get(dof, ()), ZERO) for dof in pulls | drags}


def _terms(forces: list[Expr]) -> list[Expr]:
    terms, pending = [], forces[::-1]
    while pending:
        term = pending.pop()
        if term.op == "+":
            pending += term.args[::-1]
        else:
            terms.append(term)
    return terms


def _gathered(forces: list[Expr], factors: list[Expr]) -> Expr:
    """The sum of the forces, with each of the factors taken out of the terms that have it."""
    terms, total = _terms(forces), ZERO
    moving = frozenset().union(*(factor.names for factor in factors))
    for factor in factors:
        cofactors = [_without(term, factor, _DEEPEST_PRODUCT) for term in terms]
        terms = [term for term, cofactor in zip(terms, cofactors, strict=True) if cofactor is None]
        # Those that do not move come first, so that their sum leaves the time loop.
        found = sorted((c for c in cofactors if c is not None), key=lambda c: not c.names.isdisjoint(moving))
        total = total + sum(found, ZERO) * factor
    return sum(terms, total)


def _without(term: Expr, factor: Expr, depth: int) -> Expr | None:
    """A product less one of its factors, or None if it has no such factor."""
    if term == factor:
        return ONE
    if term.op == "*" and depth:
        for inner, other in (term.args[::-1], term.args):
            rest = _without(inner, factor, depth - 1)
            if rest is not None:
                return other * rest
    return None
