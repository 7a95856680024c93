"""The peak-oriented law of Ibarra, Medina and Krawinkler (2005), with the keys of Lignos and Krawinkler (2011).

Its backbone hardens to a cap, and then falls to a residual force. Each excursion i uses up the share
β = (Eᵢ / (Λ·yield_force − ΣE))^exponent of a property, where Eᵢ is the energy that it took and ΣE is all so far.
"""

from dataclasses import dataclass

from hvf.language.expressions import ZERO, Expr, maximum, minimum, where
from hvf.language.units import LENGTH, PURE, STIFFNESS
from hvf.models.structure.laws.backbone import TINY, Point, Polyline
from hvf.models.structure.laws.law import YIELDING, Law, Material, Property, Response, U, share
from hvf.models.structure.laws.memory import Memory, Move

_NEVER = 1e9
"""So many yield stretches stand for no limit in OpenSees, which needs a number."""


@dataclass(frozen=True)
class _Line:
    intercept: Expr
    slope: Expr

    def force(self, stretch: Expr) -> Expr:
        return self.intercept + self.slope * stretch


@dataclass(frozen=True)
class _Backbone:
    """One side, from its yield point on."""

    hardening: _Line
    falling: _Line
    residual: Expr

    def point(self, stretch: Expr) -> Point:
        force = minimum(self.hardening.force(stretch), self.falling.force(stretch))
        return Point(stretch, maximum(force, self.residual))

    @property
    def cap(self) -> Point:
        gap = self.falling.intercept - self.hardening.intercept
        return self.point(gap / (self.hardening.slope - self.falling.slope))

    @property
    def floor(self) -> Point:
        return Point((self.residual - self.falling.intercept) / self.falling.slope, self.residual)


def imk(
    k_pre: Expr,
    k_post: Expr,
    yield_force: Expr,
    plastic_stretch: Expr,
    post_cap_stretch: Expr,
    residual: Expr,
    ultimate_stretch: Expr,
    lambda_strength: Expr,
    lambda_cap: Expr,
    lambda_reloading: Expr,
    lambda_unloading: Expr,
    exponent: Expr,
) -> Response:
    yield_stretch = yield_force / k_pre
    memory = Memory()
    move = Move(memory)
    f, k = memory.recall("f"), memory.recall("k", k_pre)
    energy, spent = memory.recall("energy"), memory.recall("spent")
    loading, intact = memory.recall("loading"), memory.recall("intact", 1)
    strength, cap = move.sides("strength", 1), move.sides("cap", 1)
    peak = move.sides("peak", yield_stretch)
    turn_u, turn_f = move.sides("turn_u", yield_stretch), move.sides("turn_f", yield_force)
    here = Point(move.start, move.direction * f)

    def loss(capacity: Expr, when: Expr, stiffness: Expr) -> Expr:
        """β, from the energy that is lost by the time that it has unloaded with this stiffness."""
        if capacity == ZERO:
            return ZERO
        lost = energy - f * f / (2 * stiffness)
        used = maximum(lost - spent, 0) / maximum(capacity * yield_force - lost, TINY)
        return where(when * (capacity > 0), minimum(used, 1) ** exponent, 0)

    # Where it begins to unload, it marks the point and grows softer.
    unloads = loading * (here.force < 0)
    softening = loss(lambda_unloading, unloads, k)
    k = memory.keep(k, maximum(k * (1 - softening), TINY))
    unloaded = Point(here.stretch - here.force / k, ZERO)

    # Where the force passes zero an excursion ends, and the side ahead deteriorates.
    crosses = (here.force < 0) * (move.end >= unloaded.stretch)
    weakening, cap_loss = loss(lambda_strength, crosses, k), loss(lambda_cap, crosses, k)
    further = loss(lambda_reloading, crosses, k)
    strength_left, cap_left = strength.ahead * (1 - weakening), cap.ahead * (1 - cap_loss)
    hardening = _Line(strength_left * (yield_force - strength_left * k_post * yield_stretch), strength_left * k_post)
    fall = (yield_force + k_post * plastic_stretch) / post_cap_stretch
    falling = _Line(cap_left * fall * (yield_stretch + plastic_stretch + post_cap_stretch), -fall)
    backbone = _Backbone(hardening, falling, residual * yield_force)
    target = backbone.point(peak.ahead * (1 + further))

    # It reloads by way of the last turn on that side, if that lies above the straight line to the target.
    turn = Point(turn_u.ahead, turn_f.ahead)
    above = (turn.stretch > unloaded.stretch) * (unloaded.slope_to(turn) > unloaded.slope_to(target))
    turn = turn.replaced(crosses * (1 - above * (turn.force < target.force)), target)
    path = Polyline.onward([here, unloaded, turn, target, backbone.cap, backbone.floor])

    exhausted = sum(each >= 1 for each in (softening, weakening, cap_loss, further))
    fails = (ultimate_stretch > 0) * (abs(U) >= ultimate_stretch)
    fails += (residual <= 0) * (move.end >= backbone.floor.stretch) + exhausted
    stands = memory.keep(intact, where(fails, 0, intact))
    memory.keep(f, where(stands, move.direction * path.force(move.end), 0))
    memory.keep(energy, where(stands, energy + path.work(move.end), energy))
    memory.keep(spent, where(crosses, energy - f * f / (2 * k), spent))
    memory.keep(loading, where(here.force < 0, crosses, maximum(loading, move.end > turn.stretch)))
    strength.keep(ahead=strength_left)
    cap.keep(ahead=cap_left)
    peak.keep(target.stretch, where(unloads, maximum(peak.behind, -here.stretch), peak.behind))
    turn_u.keep(turn.stretch, where(unloads, -here.stretch, turn_u.behind))
    turn_f.keep(turn.force, where(unloads, -here.force, turn_f.behind))
    return Response(f, k_pre, memory.states)


def material(k_pre: float, k_post: float, yield_force: float, exponent: float, **given: float) -> Material:
    never = _NEVER * yield_force / k_pre
    stretches = given["plastic_stretch"], given["post_cap_stretch"], given["ultimate_stretch"] or never
    side = *stretches, yield_force, 1 + k_post * given["plastic_stretch"] / yield_force, given["residual"]
    capacities = [given[f"lambda_{kind}"] for kind in _KINDS]
    exponents = [exponent if capacity else 1.0 for capacity in capacities]
    return Material("IMKPeakOriented", (k_pre, *side, *side, *(c or never for c in capacities), *exponents, 1.0, 1.0))


_KINDS = ("strength", "cap", "reloading", "unloading")
_PROPERTIES = YIELDING | {
    "k_post": Property(STIFFNESS, low=0),
    "plastic_stretch": Property(LENGTH, positive=True),
    "post_cap_stretch": Property(LENGTH, positive=True),
    "residual": share(0),
    "ultimate_stretch": Property(LENGTH, 0, low=0),
    **{f"lambda_{kind}": Property(LENGTH, 0, low=0) for kind in _KINDS},
    "exponent": Property(PURE, 1, positive=True),
}

LAWS = {"imk": Law(imk, _PROPERTIES, material=material)}
