"""The query for a log-likelihood with its gradient."""

from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.likelihood.gradient import log_likelihood_gradient
from hvf.likelihood.problem import Problem
from hvf.models.batched import Batched
from hvf.running.queries import Answer, ObjectiveQuery


@dataclass(frozen=True)
class GradientQuery(ObjectiveQuery):
    """The log-likelihood, and then its slope along each axis. A slope that is not finite is given as 0."""

    def subject(self, problem: Problem) -> Problem:
        return problem

    def __call__(self, problem: Batched, z: Array) -> Answer:
        assert isinstance(problem, Problem)
        weights = problem.weights(self.weights)
        with np.errstate(all="ignore"):
            values = problem.values(z)
            simulated = problem.forward.run(values, len(z), self.level, self.retry)
            batch = problem.observe(simulated, values)
            answer = self.answer(problem, batch)
            gradient = log_likelihood_gradient(problem, z, self.level, simulated, batch, weights)
        usable = np.isfinite(gradient) & np.isfinite(answer.rows)
        return replace(answer, table=np.hstack([answer.table, np.where(usable, gradient, 0.0)]))
