"""Code for a gradient: the slopes of some quantity are taken back through every step, from the last to the first.

This is reverse mode on the very steps that were taken, so it is the gradient of the simulation, not of the equations.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from hvf.kernel.clock import Clock
from hvf.kernel.equations import Equations, symbols
from hvf.kernel.exact import Entries, ExactSteps, exponentiate
from hvf.kernel.ir import Function
from hvf.kernel.layout import BACKWARDS
from hvf.kernel.lowering import lower, lowered_partials
from hvf.kernel.program import Program
from hvf.kernel.runge_kutta import whole_step
from hvf.kernel.step import take_in_parts
from hvf.language.expressions import ZERO, Expr, rewrite_all, symbol
from hvf.language.reverse import pulled_back


class Adjoint:
    """Each state has a slope, and so has each *constant*: a term of the parameters that the time loop reads."""

    def __init__(self, program: Program, equations: Equations, clock: Clock, exact: ExactSteps | None) -> None:
        self.program, self.equations, self.clock, self.exact = program, equations, clock, exact
        self.states = equations.states + equations.memory
        self.aliases = dict(zip(equations.hoisted, symbols("hoisted", len(equations.hoisted)), strict=True))
        program.homes |= {alias.digest: program.homes[term.digest] for term, alias in self.aliases.items()}
        increments = exact.increments.values() if exact else ()
        self.leaves = [*self.states, *equations.parameters, *self.aliases.values(), *increments]
        self.slopes = {leaf: symbol(f"slope in {leaf.name}") for leaf in self.leaves}
        self.slots = program.house(list(self.slopes.values()))

    def write(self, begin: Function, output_slots: range) -> None:
        vector = self.program.vector
        begin.clear(vector, begin.arguments[0].offset(vector, self.slots.start), len(self.slots))
        retreat, sense, conclude = map(self.program.phase, BACKWARDS)
        if self.states:
            self._retreat(retreat)
        self._sense(sense, output_slots)
        self._conclude(conclude)

    def _retreat(self, code: Function) -> None:
        """Back over one step, given the states before it."""
        step = self.exact.step if self.exact else whole_step(self.equations)
        by_state = [self.slopes[state] for state in self.states]
        found = self._pulled_back(step.new, by_state)
        new = [found.pop(state, ZERO) for state in self.states]
        take_in_parts(code, self.program, self.clock, replace(step, states=by_state, new=new), self._added(found))

    def _sense(self, code: Function, output_slots: range) -> None:
        """Add what the outputs at one node give, whose own slopes are in their slots."""
        by_output = symbols("slope in output ", len(output_slots))
        self.program.homes |= {name.digest: slot for name, slot in zip(by_output, output_slots, strict=True)}
        self.clock.read_for(code, self.equations.outputs)
        self.program.assign(code, self._added(self._pulled_back(self.equations.outputs, by_output)))

    def _conclude(self, code: Function) -> None:
        """From the initial states and the constants to the parameters, whose slots take the gradient."""
        program, parameters = self.program, self.equations.parameters
        terms = [*self.equations.initial, *parameters, *self.aliases]
        weights = [self.slopes[leaf] for leaf in (*self.states, *parameters, *self.aliases.values())]
        if self.exact:
            terms += self.exact.generator.values()
            weights += self._through_exponential(code, self.exact).values()
        found = pulled_back(terms, weights, {each.name for each in parameters}, lowered_partials)
        gradient = lower([found.get(each.name, ZERO) for each in parameters], ())
        waiting = program.reserve(len(parameters))
        self.clock.read_for(code, self.equations.initial)
        program.assign(code, list(zip(gradient, waiting, strict=True)))
        program.copy(code, waiting, program.slots_of(parameters))

    def _through_exponential(self, code: Function, exact: ExactSteps) -> Entries:
        """The slopes in M, given the slopes S in exp(M), are the upper right of the exponential of [Mᵀ S; 0 Mᵀ]."""
        size = exact.size
        block = {(i, size + j): self.slopes[name] for (i, j), name in exact.increments.items()}
        for (i, j), value in exact.generator.items():
            block[j, i] = block[size + j, size + i] = value
        names = {(i, size + j): symbol(f"slope in generator {i} {j}") for i, j in exact.generator}
        exponentiate(code, self.program, 2 * size, block, names)
        return names

    def _pulled_back(self, terms: Iterable[Expr], weights: Sequence[Expr]) -> dict[Expr, Expr]:
        """The slopes of Σ weight·term in the leaves."""
        terms = rewrite_all(terms, lambda node, args: self.aliases.get(node) or Expr(node.op, tuple(args)))
        found = pulled_back(terms, weights, {leaf.name for leaf in self.leaves}, lowered_partials)
        return dict(zip(map(symbol, found), lower(list(found.values()), ()), strict=True))

    def _added(self, found: dict[Expr, Expr]) -> list[tuple[Expr, int]]:
        homes = self.program.homes
        return [(self.slopes[leaf] + gain, homes[self.slopes[leaf].digest]) for leaf, gain in found.items()]
