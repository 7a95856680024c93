"""The posterior peaks of many classes at once, by Levenberg-Marquardt, so that every call is one batch."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import FIRST_DIFFERENCE, differences, inwards
from hvf.inference.families import squares
from hvf.running.objective import Objective
from hvf.stages.search.switched import Switched

TOLERANCE, SHARE_OF_GAP = 0.02, 0.02
"""A climb ends when a step promises under this, plus this share of its gap to the height at which it would matter."""
DAMPINGS, COSTLY_DAMPINGS = (0.02, 1.0, 50.0), (0.2,)
"""The factors on the last damping that each step tries."""
FIRST_DAMPING = 0.03
"""Times the gradient's length. A start at a neighbour's peak is close, so the first steps may be long."""
RETREAT, STALLS, COSTLY_STALLS = 30.0, 2, 4
"""A step that gains nothing multiplies the highest damping tried by the first. So many in a row end the climb."""
BEND_DIFFERENCE = 1e-2


@dataclass(frozen=True, eq=False)
class Peaks:
    """``value`` is the log-likelihood less z²/2, at ``z[n, d]``, where the log posterior has the ``curvature``."""

    z: Array
    value: Array
    curvature: Array

    @property
    def log_evidence(self) -> Array:
        """Laplace's."""
        return self.value - 0.5 * np.linalg.slogdet(self.curvature)[1]


class Ascent:
    """Of classes that each sample d parameters: the ``columns[n, d]`` of the switched problem.

    ``value`` is that of `Peaks` at the starts ``z``, and ``goals`` has the value at which each class would matter.
    """

    def __init__(
        self, likelihood: Objective, problem: Switched, columns: Array, z: Array, value: Array, goals: Array
    ) -> None:
        self._likelihood, self._problem, self._columns, self._goals = likelihood, problem, columns, goals
        self._z, self._value = z.copy(), value.copy()
        self._gradient = np.zeros(z.shape)
        self._curvature = np.tile(np.eye(z.shape[1]), (len(z), 1, 1))
        self._differences = np.full(z.shape, FIRST_DIFFERENCE)
        self._damping = np.full(len(z), np.nan)
        self._stalls = np.zeros(len(z), dtype=int)
        self._active = np.isfinite(value) & (z.shape[1] > 0)
        self._moved = self._active.copy()

    def climb(self, steps: int, reach: float) -> Peaks:
        """Within ``|z| <= reach``. Each step costs a class d + 4 simulations at most."""
        for _ in range(steps):
            self._measure(np.flatnonzero(self._active & self._moved))
            self._stop_arrived(np.flatnonzero(self._active))
            if not self._active.any():
                break
            self._step(np.flatnonzero(self._active), reach)
        return Peaks(self._z, self._value, self._curvature)

    def _measure(self, rows: Array) -> None:
        if not rows.size:
            return
        z, columns = self._z[rows], self._columns[rows]
        steps = inwards(self._differences[rows], z)
        _, gradient, curvature = self._likelihood.slope(self._problem.embedded(z, columns), steps, columns)
        self._differences[rows] = differences(curvature)
        # Gauss-Newton misses how the map from z curves, which is most of the curvature at a prior's edge.
        own = np.clip(-gradient * self._map_bend(z, columns), 0, 1 + z**2)
        self._gradient[rows] = gradient - z
        self._curvature[rows] = curvature + (1 + own[:, :, None]) * np.eye(z.shape[1])

    def _map_bend(self, z: Array, columns: Array) -> Array:
        """θ″/θ′ of each parameter θ(z)."""
        shifted = np.vstack([z - BEND_DIFFERENCE, z, z + BEND_DIFFERENCE])
        columns = np.tile(columns, (3, 1))
        values = self._problem.prior.matrix(np.nan_to_num(self._problem.embedded(shifted, columns)))
        below, here, above = np.split(np.take_along_axis(values, columns, axis=1), 3)
        bend = 2 * (above - 2 * here + below) / (BEND_DIFFERENCE * (above - below))
        return np.nan_to_num(bend, posinf=0.0, neginf=0.0)

    def _tolerance(self, rows: Array) -> Array:
        return TOLERANCE + SHARE_OF_GAP * np.maximum(self._goals[rows] - self._value[rows], 0)

    def _moves(self, rows: Array, damping: Array) -> Array:
        """``[n, trials, d]`` for the ``damping[n, trials]``."""
        bends, axes = np.linalg.eigh(self._curvature[rows])
        along = np.einsum("nij,ni->nj", axes, self._gradient[rows])
        return np.einsum("nij,ntj->nti", axes, along[:, None] / (np.maximum(bends, 1)[:, None] + damping[:, :, None]))

    def _stop_arrived(self, rows: Array) -> None:
        if rows.size:
            promise = 0.5 * np.sum(self._moves(rows, np.zeros((len(rows), 1)))[:, 0] * self._gradient[rows], axis=1)
            self._active[rows] = promise > self._tolerance(rows)

    def _step(self, rows: Array, reach: float) -> None:
        costly = self._likelihood.costly
        factors = np.array(COSTLY_DAMPINGS if costly else DAMPINGS)
        fresh = rows[np.isnan(self._damping[rows])]
        self._damping[fresh] = FIRST_DAMPING * np.linalg.norm(self._gradient[fresh], axis=1)
        dampings = self._damping[rows, None] * factors
        trials = np.clip(self._z[rows, None] + self._moves(rows, dampings), -reach, reach)
        flat = trials.reshape(-1, trials.shape[2])
        whole = self._problem.embedded(flat, np.repeat(self._columns[rows], len(factors), axis=0))
        values = (self._likelihood(whole) - 0.5 * squares(flat)).reshape(len(rows), -1)
        pick = np.arange(len(rows)), values.argmax(axis=1)
        gain = values[pick] - self._value[rows]
        better = gain > 0
        self._stalls[rows] = np.where(gain < self._tolerance(rows), self._stalls[rows] + 1, 0)
        self._moved[rows] = better
        self._z[rows[better]] = trials[pick][better]
        self._value[rows[better]] = values[pick][better]
        self._damping[rows] = np.where(better, dampings[pick], RETREAT * (dampings[:, -1] + 1))
        self._active[rows] = self._stalls[rows] < (COSTLY_STALLS if costly else STALLS)
