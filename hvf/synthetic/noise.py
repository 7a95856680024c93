"""Random errors from a channel's noise model: whitening, run backwards."""

import numpy as np

from hvf.arrays import Array, Values
from hvf.observations.channel import Channel, column


def draw_errors(channel: Channel, values: Values, rng: np.random.Generator) -> Array:
    """Errors ``[N]`` for one set of parameters."""
    noise = channel.noise
    errors = noise.family.quantile(rng.uniform(2**-53, 1, (1, len(channel))), noise.shape_of(values))[0]
    if noise.correlation is not None and (correlation := column(noise.correlation, values).item()):
        for k, carried in enumerate(correlation ** np.diff(channel.ordinal), start=1):
            errors[k] = carried * errors[k - 1] + np.sqrt(1 - carried**2) * errors[k]
    if noise.covariance is not None:
        errors = noise.root @ errors
    return errors * column(noise.sigma, values).item() * (1.0 if noise.scales is None else noise.scales)
