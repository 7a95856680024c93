"""The noise of a measured FRF: as the study states it, from its coherence, or by default inferred."""

import math
from dataclasses import replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import LogNormal
from hvf.inference.families import FAMILIES
from hvf.inference.priors import Parameter
from hvf.language.expressions import number, symbol
from hvf.likelihood.noise import Noise
from hvf.likelihood.observations.frf import FrfChannel
from hvf.study.nodes import Node
from hvf.study.noise import read_noise
from hvf.study.scope import Scope

SHARE, FLOOR = 0.01, 0.5
"""The default noise's prior medians: its share of the FRF's size, and its floor over what the data suggest."""
LOG_SPREAD = 1.5
"""The sd of their logarithms. Either may then be thirty times smaller or larger, and one may all but vanish."""
COHERENCE_LINES = 5
"""A coherence from a few hits is rough, so the floor follows its mean over so many lines."""


def noise_prior(name: str, median: float) -> Parameter:
    mean = median * math.exp(LOG_SPREAD**2 / 2)
    return Parameter(name, LogNormal(mean, mean * math.sqrt(math.expm1(LOG_SPREAD**2))))


def frf_noise(
    scope: Scope, node: Node, channel: FrfChannel, coherence: Array | None, share: Parameter, floor: Parameter
) -> Noise:
    """``node`` is its entry in `noise`, which may be empty. The default has the parameters ``share`` and ``floor``."""
    context = scope.context
    for key in ("covariance", "components", "clipped"):
        if node[key]:
            raise context.refuse(node[key], f"The noise of an FRF takes no `{key}`. Remove it.")
    if node["sigma"] and node["averages"]:
        raise context.refuse(node["averages"], "The coherence and `averages` give the sigma. Keep this or `sigma`.")
    if node["floor"] and not node["sigma"]:
        raise context.refuse(node["floor"], "A floor goes with a `sigma`. Give one, or remove this.")
    if node["sigma"]:
        return read_noise(scope, node, channel)
    if node["averages"]:
        return _from_coherence(scope, node, channel, coherence)
    suggested = channel.scatter if coherence is None else _smoothed(_spread(channel.values, coherence))
    scale = Noise(symbol(floor.name), scales=np.repeat(suggested, 2), share=symbol(share.name), adds_share=True)
    return read_noise(scope, node, channel, scale=scale)


def _spread(values: Array, coherence: Array) -> Array:
    """|H|·√((1 − γ²) / 2γ²), the sd of each part from one hit (Bendat and Piersol).

    It is the output's power that the input does not explain, over the input's, so it does not follow H's own error.
    """
    unexplained = 1 - coherence
    rounding = unexplained[unexplained > 0].min() / 2
    return np.abs(values) * np.sqrt(np.maximum(unexplained, rounding) / (2 * coherence))


def _smoothed(spread: Array) -> Array:
    from scipy.ndimage import uniform_filter1d

    return np.exp(uniform_filter1d(np.log(spread), COHERENCE_LINES, mode="nearest"))


def _from_coherence(scope: Scope, node: Node, channel: FrfChannel, coherence: Array | None) -> Noise:
    """The coherence is itself estimated from the n hits, so errors over their estimated sd follow Student's t."""
    if coherence is None:
        raise scope.context.refuse(
            node["averages"], f"This needs a `coherence` beside the FRF '{channel.name}'. Add it."
        )
    noise = read_noise(scope, node, channel, scale=Noise())
    spare = int(float(node["averages"].value)) - 1
    noise = replace(noise, scales=np.repeat(_spread(channel.values, coherence) / math.sqrt(spare), 2))
    return noise if node["family"] else replace(noise, family=FAMILIES["student_t"], shape=(number(2 * spare),))
