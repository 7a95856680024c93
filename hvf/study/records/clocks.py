"""An output's uncertain delay and clock rate, in one class's parameters."""

from dataclasses import replace

import numpy as np

from hvf.language.expressions import ONE, ZERO, evaluate
from hvf.language.units import DURATION, PURE
from hvf.likelihood.observations.series import Series, Shift
from hvf.study.conditioning import Measured
from hvf.study.scope import Scope
from hvf.study.timing import CLOCK_RATES, RATE_MEANS

PRIOR_ENDS = np.array([-3.0, 3.0])
"""The ends of a prior, as standard normal values."""


def with_clock(scope: Scope, record: str, output: Measured) -> Series:
    node, shift = output.node, output.series.shift
    if shift is None:
        return output.series
    delay = scope.expr(node["delay"], DURATION) if node["delay"] else ZERO
    rate = scope.expr(node["clock_rate"], PURE) if node["clock_rate"] else ONE
    shift = replace(shift, delay=delay, rate=rate)
    if node["clock_rate"]:
        _check_rate(scope, record, output, shift)
    return replace(output.series, shift=shift)


def _check_rate(scope: Scope, record: str, output: Measured, shift: Shift) -> None:
    """A slow clock's last samples were taken later than they say, and the model must be known until then."""
    key = output.node["clock_rate"]
    binding = scope.bind(record, shift.rate.names)
    ends = {parameter.name: parameter.transform(PRIOR_ENDS) for parameter in binding.parameters}
    rates = evaluate(shift.bound(binding.exprs).rate, ends)
    if not CLOCK_RATES[0] <= rates.min() <= rates.max() <= CLOCK_RATES[1]:
        raise scope.context.refuse(key, f"This runs from {rates.min():g} to {rates.max():g}. {RATE_MEANS}")
    last_safe = shift.origin + (shift.time[-1] - shift.origin) * rates.min()
    step = np.diff(shift.time).mean()
    if shift.stamped[-1] > last_safe + step / 2:
        cause = f"At a rate of {rates.min():.6g}, the last samples were taken after the model's time ends."
        raise scope.context.refuse(key, f"{cause} End the record's `window` at {last_safe:.6g} s.")
