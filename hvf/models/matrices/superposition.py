"""Time histories of a `matrices` model from rest, M·ü + C·u̇ + K·u + Σ b·f = −M·r·ü_g + p (eq. 22), mode by mode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.kernel import State, needed
from hvf.language.expressions import ZERO, Expr, substitute_all, symbol
from hvf.language.syntax import probe
from hvf.models import Prediction
from hvf.models.equations import KernelSimulator, for_kernel
from hvf.models.matrices.dynamics import Dynamics
from hvf.models.matrices.modal_form import ModalForm, Settings, coefficient, modal_form, oscillators
from hvf.models.matrices.projection import Projection
from hvf.models.matrices.simulator import MatrixSimulator, columns
from hvf.models.records import SeriesRecord
from hvf.models.structure.vectors import GROUND


@dataclass(frozen=True, eq=False)
class Superposition(MatrixSimulator):
    record: SeriesRecord
    dynamics: Dynamics
    bindings: Mapping[str, Expr]

    @property
    def may_pulse(self) -> bool:
        return self._kernel(1).may_pulse

    def steps(self, level: int) -> int:
        return self._kernel(1).steps(level)

    def run(self, values: Values, count: int, level: int) -> Prediction:
        outputs = {name: np.full((count, len(times)), np.nan) for name, times in self.record.times.items()}
        factors = self.factor_rows(values, count)
        tables = [factors, *(columns(exprs, values, count) for exprs in self._damping)]
        for projection, sets in self.projections(factors):
            table = self._coefficients(projection, [Settings(*(each[k] for each in tables)) for k in sets])
            given = of_sets(values, sets)
            given |= {coefficient(k): column for k, column in enumerate(table.T)}
            for name, history in self._kernel(oscillators(projection)).run(given, len(sets), level).outputs.items():
                outputs[name][sets] = history
        return Prediction(outputs)

    @cached_property
    def _damping(self) -> list[list[Expr]]:
        """The rest of `Settings`."""
        damping, bindings = self.dynamics.damping, self.bindings
        dashpots = [member.dashpots(bindings)[0] for member in self.dynamics.members]
        return [substitute_all(damping.ratios, bindings), substitute_all(damping.factors, bindings), dashpots]

    def _coefficients(self, projection: Projection, sets: Sequence[Settings]) -> Array:
        """A row for each set. Sets that differ only in their elements' laws share one solve."""
        failed = np.nan * ModalForm.zeros(self.dynamics, oscillators(projection)).row()
        known: dict[bytes, Array] = {}
        rows = []
        for given in sets:
            key = np.concatenate([given.factors, given.ratios, given.damping, given.dashpots]).tobytes()
            if key not in known:
                form = modal_form(projection, self.need, self.dynamics, given)
                known[key] = failed if form is None else form.row()
            rows.append(known[key])
        return np.array(rows)

    @cached_property
    def _kernels(self) -> dict[int, KernelSimulator]:
        return {}

    def _kernel(self, modes: int) -> KernelSimulator:
        if modes not in self._kernels:
            self._kernels[modes] = self._equations(modes)
        return self._kernels[modes]

    def _equations(self, modes: int) -> KernelSimulator:
        dynamics, names = self.dynamics, for_kernel(self.record, self.bindings)
        form = ModalForm.zeros(dynamics, modes).symbols()
        loads = substitute_all([*dynamics.grounds, *dynamics.loads.values()], names)
        q = [symbol(f"mode {j} q") for j in range(modes)]
        rates = [symbol(f"mode {j} rate") for j in range(modes)]

        readings = {probe("displacement", GROUND): ZERO}
        states: list[State] = []
        forces = []
        for member, stretches in zip(dynamics.members, form.stretches, strict=True):
            action = member.act(names, [_mix(stretches, q)], [_mix(stretches, rates)])
            readings[probe("force", member.name)] = action.forces[0]
            forces.append(action.forces[0])
            states += action.states

        accelerations = []
        for j in range(modes):
            drag = _mix(form.damping[j], rates) if dynamics.damping.factors else form.damping[j] * rates[j]
            resisting = form.squared[j] * q[j] + drag + _mix(form.stretches[:, j], forces)
            accelerations.append(_mix(form.shares[:, j], loads) - resisting)
        states += [State(x.name, ZERO, rate) for x, rate in zip([*q, *rates], [*rates, *accelerations], strict=True)]

        for (dof, influences), shape, static in zip(dynamics.watched.items(), form.shapes, form.static, strict=True):
            label, relative = str(dof + 1), _mix(shape, accelerations)
            readings[probe("displacement", label)] = _mix(shape, q) + _mix(static, loads)
            readings[probe("velocity", label)] = _mix(shape, rates)
            readings[probe("relative_acceleration", label)] = relative
            readings[probe("absolute_acceleration", label)] = relative + _mix(influences, loads[: len(influences)])
        outputs = substitute_all((dynamics.outputs[name] for name in self.record.times), names | readings)
        moving = [*outputs, *q]
        return KernelSimulator(self.record, needed(states, moving), tuple(outputs))


def _mix(weights: Array | Sequence[float], terms: Sequence[Expr]) -> Expr:
    return sum((weight * term for weight, term in zip(weights, terms, strict=True)), ZERO)
