"""One model class on its records: the one owner of the likelihood (eq. 3) and of its bound (eq. 4)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.blocks.layout import Blocks
from hvf.inference.bounds import Criterion, log_adjusted_p
from hvf.inference.distributions import Normal
from hvf.inference.priors import Parameter, Prior
from hvf.language.expressions import Expr
from hvf.language.units import Dimension
from hvf.likelihood.channel import Channel
from hvf.likelihood.finishing import Comparing, Wanted, finished
from hvf.models import Model, Status
from hvf.models.batched import Batch, Batched
from hvf.models.forward import Forward, Simulated, Trial
from hvf.models.records import Record, SeriesRecord, Signal

MANY_RECORDS = 8
"""With fewer records that have parameters of their own, all the parameters are searched and sampled together."""


@dataclass(frozen=True, eq=False)
class Experiment(Comparing):
    """A class on one record. ``prior`` has the parameters of its outputs that no fitted measurement depends on.

    ``sizes`` has the rms of each output that was measured as it is.
    """

    bindings: Mapping[str, Expr] = field(default_factory=dict, compare=False)
    prior: Prior = Prior(())
    sizes: Mapping[str, float] = field(default_factory=dict)

    @property
    def record(self) -> Record:
        return self.simulator.record

    @property
    def history(self) -> SeriesRecord | None:
        """The record, if it has outputs over time or rows."""
        return self.record if isinstance(self.record, SeriesRecord) else None

    @cached_property
    def names(self) -> frozenset[str]:
        """The sampled parameters that its outputs or its noise may depend on."""
        of_noise = (channel.noise.names for channel in self.channels)
        return frozenset().union(*(expr.names for expr in self.bindings.values()), *of_noise)

    def with_assumed(self, change: Callable[[Signal], Signal]) -> "Experiment":
        """With a change to each input whose interpolation was assumed."""
        return replace(self, simulator=replace(self.simulator, record=self.record.with_assumed(change)))

    def finished(self, wanted: Wanted) -> "Experiment":
        found = finished(self, wanted)
        return self if found is None else replace(self, **vars(found))

    def transforms(self, output: str) -> bool:
        """Whether what is compared is a function of the output, in other units than its own."""
        return any(observation.transforms(output) for observation in self.observations)


@dataclass(frozen=True, eq=False)
class Scores:
    """A channel's log-likelihood ``[n, channels]`` is the log ``density`` of its whitened errors plus ``jacobian``.

    The bound has the same Jacobian, so a model is tested at its own noise parameters by its density alone.
    ``log_p`` is the log of the adjusted p-value, where the test is on each residual.
    """

    density: Array
    jacobian: Array
    log_p: Array

    def log_likelihood(self, weights: Array | float = 1.0) -> Array:
        return finite_or_impossible(((self.density + self.jacobian) * weights).sum(axis=1))


def finite_or_impossible(values: Array) -> Array:
    return np.where(np.isfinite(values), values, -np.inf)


@dataclass(frozen=True, eq=False)
class Problem(Batched):
    """``fixed`` holds sampled parameters that are not free here, as when a fitted model meets a held-out record."""

    prior: Prior
    experiments: tuple[Experiment, ...]
    fixed: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel for experiment in self.experiments for channel in experiment.channels)

    @cached_property
    def forward(self) -> Forward:
        trials = (Trial(e.simulator, e.sizes, e.names if self.blocks else None, e.finishes) for e in self.experiments)
        return Forward(tuple(trials))

    def weights(self, tempering: Sequence[float] | None) -> Array:
        """Of each channel: 1, unless they are tempered."""
        return np.array(tempering or [1.0] * len(self.channels))

    def finished(self, wanted: Wanted) -> "Problem":
        """The same as far as is wanted, with as much as can be in compiled code."""
        if wanted not in self._finished:
            experiments = tuple(experiment.finished(wanted) for experiment in self.experiments)
            self._finished[wanted] = None if experiments == self.experiments else replace(self, experiments=experiments)
        return self._finished[wanted] or self

    @cached_property
    def _finished(self) -> "dict[Wanted, Problem | None]":
        return {}

    @cached_property
    def blocks(self) -> Blocks | None:
        """Which axes are a record's own, if so many records have some that it pays to treat the records apart."""
        if len(self.experiments) < 2 or self.dimension != len(self.prior) or self.given_draws is not None:
            return None
        parameters = self.prior.parameters
        reached = [self.prior.with_parents(experiment.names) for experiment in self.experiments]
        blocks = Blocks.of(len(parameters), reached, self.prior.correlated)
        owners = int(blocks.real.any(axis=1).sum())
        scatters = any(parameters[k].parents for k in blocks.own[blocks.real])
        return blocks if owners >= (2 if scatters else MANY_RECORDS) else None

    @property
    def dimension(self) -> int:
        return len(self.prior)

    @property
    def lengths(self) -> list[int]:
        return [channel.width for channel in self.channels]

    @cached_property
    def given_draws(self) -> Array | None:
        """The only ``z`` that a tabulated model knows; None for a model that can run any."""
        draws = self.experiments[0].simulator.given_draws
        return np.column_stack([draws[name] for name in self.prior.names]) if draws and self.dimension else None

    def values(self, z: Array) -> dict[str, Array]:
        fixed = {name: np.full(len(z), value) for name, value in self.fixed.items()}
        return self.prior.transform(z, fixed) | fixed

    def signals(self, simulated: Simulated, values: Values) -> list[Array]:
        """The prediction of each channel."""
        parts: list[Array] = []
        for experiment, outputs in zip(self.experiments, simulated.outputs, strict=True):
            for observation in experiment.observations:
                parts += observation.predict(outputs, values)
        return [part[:, channel.pick] for part, channel in zip(parts, self.channels, strict=True)]

    def whiten(self, batch: Batch) -> list[tuple[Array, Array]]:
        return [c.whiten(predicted, batch.values) for c, predicted in zip(self.channels, batch.predicted, strict=True)]

    def score(
        self, batch: Batch, criterion: Criterion | None = None, whitened: list[tuple[Array, Array]] | None = None
    ) -> Scores:
        """A failed set has the density −inf."""
        whitened = whitened or self.whiten(batch)
        density, jacobian = np.empty((2, len(batch.status), len(self.channels)))
        p_values = []
        for k, channel in enumerate(self.channels):
            errors, jacobian[:, k] = whitened[k]
            density[:, k] = channel.density(errors, batch.values)
            if criterion is not None and criterion.kind == "residuals":
                p_values.append(channel.noise.family.p_values(errors, channel.noise.shape_of(batch.values)))
        failed = (batch.status != Status.OK) | ~np.isfinite(density + jacobian).all(axis=1)
        density[failed], jacobian[failed] = -np.inf, 0.0
        log_p = log_adjusted_p(np.hstack(p_values), criterion.correction) if criterion and p_values else 0.0
        return Scores(density, jacobian, np.where(failed, -np.inf, log_p))

    def density_bounds(self, values: Values, criterion: Criterion, among: Sequence[int] | None = None) -> Array:
        """Eq. 4 on whitened errors, shared out to the channels by their sizes: ``[n or 1, channels]``.

        Channels of one noise family are pooled. ``among`` limits the test to some channels; the others get 0.
        """
        pools: dict[object, list[int]] = {}
        for k in range(len(self.channels)) if among is None else among:
            pools.setdefault((self.channels[k].noise.family, self.channels[k].noise.shape), []).append(k)
        shares: list[Array] = [np.zeros(1)] * len(self.channels)
        for members in pools.values():
            noise, count = self.channels[members[0]].noise, sum(len(self.channels[k]) for k in members)
            bound = criterion.log_bound(noise.family, noise.shape_of(values), count)
            for k in members:
                shares[k] = bound * len(self.channels[k]) / count
        return np.stack(np.broadcast_arrays(*shares), axis=1)

    def margin(self, z: Array, scores: Scores, criterion: Criterion) -> Array:
        """Eq. 2: a model is falsified where this is negative."""
        if criterion.kind == "residuals":
            return scores.log_p - np.log(criterion.alpha)
        with np.errstate(all="ignore"):
            bounds = self.density_bounds(self.values(z), criterion)
            return finite_or_impossible(scores.density.sum(axis=1) - bounds.sum(axis=1))

    @cached_property
    def noise_axes(self) -> list[int]:
        """The axes of ``z`` that the noise depends on."""
        return self.prior.with_parents(name for channel in self.channels for name in channel.noise.names)

    def half(self, first: int) -> "Problem":
        halves = [replace(e, channels=tuple(c.half(first) for c in e.channels)) for e in self.experiments]
        return replace(self, experiments=tuple(halves))

    @staticmethod
    def by_value(names: Sequence[str], experiment: Experiment) -> "Problem":
        """One whose ``z`` are the parameters' own values, as artifacts hold them, whatever prior they came from."""
        return Problem(Prior(tuple(Parameter(name, Normal(0.0, 1.0)) for name in names)), (experiment,))

    def on(self, experiment: Experiment, z: Array) -> "Problem":
        """The model ``z`` on a record that it never saw, with only that record's own parameters free."""
        return Problem(experiment.prior, (experiment,), self.named(z))


@dataclass(frozen=True, eq=False)
class ModelClass:
    """A candidate. ``options`` gives its option on each axis of `choices`, and ``unfitted`` its other records.

    ``outputs`` has every output that the model declares, measured or not, and ``dimensions`` every parameter; each
    with its dimension, if that is known.
    """

    name: str
    problem: Problem
    model: Model
    outputs: Mapping[str, Dimension | None] = field(default_factory=dict)
    weight: float = 1.0
    options: Mapping[str, str] = field(default_factory=dict)
    unfitted: tuple[Experiment, ...] = ()
    dimensions: Mapping[str, Dimension | None] = field(default_factory=dict)

    @property
    def experiments(self) -> tuple[Experiment, ...]:
        """On every record, the fitted ones first."""
        return (*self.problem.experiments, *self.unfitted)

    def with_experiments(self, change: Callable[[Experiment], Experiment]) -> "ModelClass":
        problem = replace(self.problem, experiments=tuple(map(change, self.problem.experiments)))
        return replace(self, problem=problem, unfitted=tuple(map(change, self.unfitted)))
