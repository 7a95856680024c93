"""A problem's log-likelihood record by record, for one that has `Blocks`."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.layout import Blocks
from hvf.inference.bounds import Criterion
from hvf.inference.families import squares
from hvf.inference.priors import Prior
from hvf.inference.target import Slope
from hvf.likelihood.finishing import Wanted
from hvf.likelihood.problem import Problem, finite_or_impossible
from hvf.models import Status
from hvf.models.batched import Batch
from hvf.running.evaluator import MEMORY_NUMBERS, Evaluator
from hvf.running.queries import Query

LARGEST_SLOPE = 1e150
"""Past this, squares overflow."""


@dataclass(frozen=True)
class RecordQuery(Query):
    """Each record's part of what `ObjectiveQuery` sums.

    With ``features`` there follow, for each record in turn, its channels' softened errors and then their Jacobians.
    """

    weights: tuple[float, ...] | None = None
    criterion: Criterion | None = None
    features: bool = False

    def subject(self, problem: Problem) -> Problem:
        return problem.finished(Wanted(sums=not self.features))

    def columns(self, problem: Problem, batch: Batch) -> list[Array]:
        count = len(batch.status)
        weights = problem.weights(self.weights)
        bounds = None if self.criterion is None else problem.density_bounds(batch.values, self.criterion)
        terms = np.zeros((len(problem.experiments), count))
        features: list[Array] = []
        k = 0
        for term, experiment in zip(terms, problem.experiments, strict=True):
            scales = []
            for channel in experiment.channels:
                errors, jacobian = channel.whiten(batch.predicted[k], batch.values)
                density = channel.density(errors, batch.values)
                term += weights[k] * (density + jacobian) if bounds is None else density - bounds[:, k]
                if self.features:
                    root = np.sqrt(weights[k])
                    softened = root * channel.features(batch.predicted[k], errors, batch.values)
                    features += [softened, np.zeros((count, channel.width - softened.shape[1]))]
                    scales.append(root * channel.scale_feature(jacobian + np.zeros(count)) * (bounds is None))
                k += 1
            features += scales
        terms = finite_or_impossible(terms)
        terms[:, (batch.status != Status.OK) & np.isfinite(terms).all(axis=0)] = -np.inf
        return [terms.T, *features]


@dataclass(frozen=True, eq=False)
class RecordTerms:
    """A `ByRecord`. Its answers are too many to journal, unless each simulation is worth saving."""

    evaluator: Evaluator[Problem]
    blocks: Blocks
    level: int
    weights: tuple[float, ...] | None = None
    criterion: Criterion | None = None

    @property
    def prior(self) -> Prior:
        return self.evaluator.problem.prior

    @property
    def costly(self) -> bool:
        return self.evaluator.problem.forward.costly

    def terms(self, z: Array) -> Array:
        return self.evaluator.ask(RecordQuery(self.level, self.weights, self.criterion), z, remember=False).rows

    def record_slopes(self, z: Array, steps: Array, with_shared: bool) -> Slope:
        moves = self.blocks.moves(with_shared)
        size = max(1, MEMORY_NUMBERS // (self.evaluator.problem.width * (len(moves) + 1)))
        parts = [self._slopes(z[k : k + size], steps[k : k + size], moves) for k in range(0, len(z), size)]
        return Slope(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    def _slopes(self, z: Array, steps: Array, moves: Array) -> Slope:
        blocks, experiments = self.blocks, self.evaluator.problem.experiments
        count, axes, records = len(z), len(moves), len(experiments)
        points = z[:, None] + np.vstack([np.zeros(z.shape[1]), moves]) * steps[:, None]
        query = RecordQuery(self.level, self.weights, self.criterion, features=True)
        rows = self.evaluator.ask(query, points.reshape(-1, z.shape[1]), remember=False).rows
        rows = rows.reshape(count, axes + 1, -1)

        # Differencing the value itself would be biased at a sharp peak, so its sum of squares goes through J.
        rises = (rows[:, 1:, :records] - rows[:, :1, :records]).transpose(0, 2, 1).copy()
        curvature = np.empty((count, records, axes, axes))
        first = records
        for record, experiment in enumerate(experiments):
            width = sum(channel.width for channel in experiment.channels)
            features = rows[:, :, first : first + width + len(experiment.channels)]
            changes = features[:, 1:] - features[:, :1]
            rises[:, record] += 0.5 * squares(changes[:, :, :width].reshape(-1, width)).reshape(count, axes)
            curvature[:, record] = changes @ changes.transpose(0, 2, 1)
            first += features.shape[2]

        shared, own = blocks.split(steps)
        shared = np.broadcast_to(shared[:, None, : axes - blocks.depth], (count, records, axes - blocks.depth))
        lengths = np.concatenate([shared, np.where(blocks.real, own, np.inf)], axis=2)
        gradient = rises / lengths
        curvature /= lengths[..., None] * lengths[..., None, :]
        usable = (np.abs(gradient) < LARGEST_SLOPE) & (np.diagonal(curvature, axis1=2, axis2=3) < LARGEST_SLOPE)
        curvature = np.where(usable[..., None] & usable[..., None, :], curvature, 0.0)
        return Slope(rows[:, 0, :records].copy(), np.where(usable, gradient, 0.0), curvature)
