"""Which parameter sets a user's solver has already run, so that asking for them costs no call."""

import numpy as np

from hvf.arrays import Array
from hvf.running.evaluator import Evaluator
from hvf.running.parts import solvers_of
from hvf.running.saved import call_keys


def already_solved(evaluator: Evaluator, z: Array) -> Array:
    """A flag for each set. None is set for a model that is not a solver."""
    problem, saved = evaluator.problem, evaluator.saved
    solvers = solvers_of(problem)
    if saved is None or len(solvers) < len(problem.forward.simulators):
        return np.zeros(len(z), dtype=bool)
    values = problem.values(z)
    solved = np.ones(len(z), dtype=bool)
    for simulator in solvers:
        shelf, case = saved.shelf(simulator), simulator.case(values, len(z))
        found = np.zeros(len(z), dtype=bool)
        for looked_up in shelf.lookups:
            found |= [shelf.get(key) is not None for key in call_keys(simulator, case, looked_up)]
        solved &= found
    return solved
