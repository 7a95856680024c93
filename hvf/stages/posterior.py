"""What a posterior sample says of the parameters, and what someone who copies its numbers should know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.layout import Blocks
from hvf.inference.distributions import special
from hvf.inference.priors import Prior
from hvf.inference.sample import Sample, moments, quantiles
from hvf.inference.symmetry.parts import LikeParts
from hvf.results.parts import Notice
from hvf.results.wording import listed
from hvf.stages.circles import Circle

INSEPARABLE = 0.95
"""The size of a rank correlation."""
UNMOVED = 0.05
"""The most by which an uninformed parameter's distribution function moves, beside sampling error."""
TIED = 2.0
"""A parameter is tied to the others if knowing them would divide its variance by this."""
EDGE = 0.05
"""The share of a prior that is its edge, on each side. Of d parameters, each is held to a d-th of it."""
SHOWN = 0.05
"""With less than this share of a phase past the end of its prior, its interval does not show it."""
CHANCE = 0.01
"""Several parameters at their edges are remarked on if so many would be there by chance this seldom."""
MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class Posterior:
    """A sample, with its ``values[n, d]`` in the parameters' own units, and each of the ``circles`` in one piece."""

    prior: Prior
    sample: Sample
    values: Array
    circles: Sequence[Circle]
    like_parts: Sequence[LikeParts]
    blocks: Blocks | None = None

    def inseparable(self) -> list[list[str]]:
        """The pairs that the data cannot separate. Of many records, only the first's own parameters are listed."""
        names = self.prior.names
        pairs = np.argwhere(np.triu(np.abs(self._ties()) > INSEPARABLE, 1))
        if self.blocks:
            first = int(self.blocks.real.any(axis=1).argmax())
            pairs = pairs[np.isin(pairs, self.blocks.axes_of(first)).all(axis=1)]
        return [[names[i], names[j]] for i, j in pairs]

    def uninformed(self) -> list[str]:
        """Those whose posterior is their prior. One that is tied to the others is still informed."""
        z, weights = self.sample.z, self.sample.weights
        moves = np.abs(_ranks(z, weights) - special().ndtr(z)).max(axis=0)
        unmoved = moves < UNMOVED + 1 / np.sqrt(self.sample.effective_size)
        untied = np.diag(np.linalg.pinv(self._ties())) < TIED
        parameters = [self.prior.parameters[k] for k in np.flatnonzero(unmoved & untied)]
        return [parameter.name for parameter in parameters if not parameter.parents]

    def remarks(self, most_probable: Array) -> list[Notice]:
        return [*self._at_edges(), *self._wrapped(), *self._swapped(), *self._atypical(most_probable)]

    def _ties(self) -> Array:
        """The rank correlations."""
        weights = self.sample.weights
        covariance = moments(_ranks(self.values, weights), weights)[1] + 1e-12 * np.eye(len(self.prior))
        return covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))

    def _at_edges(self) -> list[Notice]:
        """Under priors that are right, one parameter in ten lies in an outer 5%, so only more than that is a sign.

        The copies of one prior in many records count as one parameter, so that they do not hide the others.
        """
        round_ones = [circle.column for circle in self.circles]
        copies: dict[str, list[int]] = {}
        for k, parameter in enumerate(self.prior.parameters):
            if k not in round_ones:
                copies.setdefault(parameter.stem, []).append(k)
        single = [columns[0] for columns in copies.values() if len(columns) == 1]
        stated = len(copies) + len(round_ones)
        notices = self._edges_among(single, EDGE / max(stated, 1))
        for columns in copies.values():
            if len(columns) > 1:
                notices += self._edges_among(columns, EDGE / stated / len(columns))
        return notices

    def _edges_among(self, columns: list[int], far: float) -> list[Notice]:
        """Each that lies in the outer share ``far`` of its prior; or all in the outer `EDGE`, if they are too many."""
        weights = self.sample.weights
        notices, outer = [], []
        for k in columns:
            parameter = self.prior.parameters[k]
            for side, sign in (("lower", 1), ("upper", -1)):
                depth = special().ndtr(sign * self.sample.z[:, k])
                share = weights[depth < EDGE].sum()
                if share > 0.5:
                    outer.append(parameter.name)
                if weights[depth < far].sum() > 0.5:
                    cause = (
                        f"{share:.0%} of the posterior of {parameter.name} lies in the {side} {EDGE:.0%} of its prior."
                    )
                    fix = "That record is unlike the others." if parameter.parents else "Check that prior."
                    notices.append(Notice("posterior_at_prior_edge", f"{cause} {fix}"))
        too_many = special().bdtrc(len(outer) - 1, len(columns), 2 * EDGE) < CHANCE
        if too_many and (len(outer) > len(notices) or len(notices) > MOST_NAMED):
            cause = f"The posteriors of {listed(outer, MOST_NAMED)} lie in the outer {EDGE:.0%} of their priors"
            return [Notice("posterior_at_prior_edge", f"{cause}: too many for chance. Check those priors.")]
        return notices

    def _wrapped(self) -> list[Notice]:
        notices = []
        for circle in self.circles:
            parameter, column = self.prior.parameters[circle.column], circle.column
            beyond = self.values[:, column] != parameter.transform(self.sample.z[:, column])
            if self.sample.weights[beyond].sum() < SHOWN:
                continue
            name = parameter.name
            cause = f"The two ends of the prior of {name} are the same model, and its posterior lies where they meet."
            notices.append(Notice("wraps_round", f"{cause} Its values run on past that end, as −1° stands for 359°."))
        return notices

    def _swapped(self) -> list[Notice]:
        notices = []
        for family in self.like_parts:
            parts = [", ".join(self.prior.names[k] for k in part) for part in family.columns]
            if len(parts) > 1:
                named = listed([f"({part})" if "," in part else part for part in parts], 4)
                cause = f"{named} can swap places without changing the fit."
                fix = "For an interval on each, give them priors that do not overlap."
            else:
                cause = f"The fit is the same with {parts[0]} flipped."
                fix = "For a useful interval, keep a prior to one sign."
            effect = "The evidence counts every way, so means and intervals span them all; the best values are of one."
            notices.append(Notice("interchangeable_parts", f"{cause} {effect} {fix}"))
        return notices

    def _atypical(self, most_probable: Array) -> list[Notice]:
        """The density can peak at the end of a prior, or on a spike that holds little."""
        outside = []
        for name, column, value in zip(self.prior.names, self.values.T, most_probable, strict=True):
            low, high = quantiles(column, self.sample.weights, (0.05, 0.95))
            if not low <= value <= high:
                outside.append(name)
        if not outside:
            return []
        cause = f"For {listed(outside, MOST_NAMED)}, the most probable value lies outside the 90% interval"
        message = f"{cause}: the density peaks where little of the probability is. Quote the median and the interval."
        return [Notice("most_probable_atypical", message)]


def _ranks(points: Array, weights: Array) -> Array:
    """Each point's place in its column's distribution, from 0 to 1."""
    ranks = np.empty_like(points)
    for k, order in enumerate(np.argsort(points, axis=0, kind="stable").T):
        ranks[order, k] = np.cumsum(weights[order]) - weights[order] / 2
    return ranks


class Statistics(TypedDict):
    """Of one parameter, under the names that the result gives them."""

    mean: float
    sd: float
    q05: float
    q50: float
    q95: float


def summary(values: Array, weights: Array) -> Statistics:
    values, weights = values[weights > 0], weights[weights > 0]
    mean = float(weights @ values)
    q05, q50, q95 = quantiles(values, weights, (0.05, 0.5, 0.95)).tolist()
    return {"mean": mean, "sd": float(np.sqrt(weights @ (values - mean) ** 2)), "q05": q05, "q50": q50, "q95": q95}
