"""Which method steps a system at each level."""

from hvf.kernel import linear
from hvf.kernel.equations import may_relax
from hvf.kernel.system import Method, System
from hvf.kernel.timeline import Timeline

WORTH = 2
"""Exact steps may cost this many times as much as classical ones, which might still have to be halved."""
STIFF_LEVEL = 3
"""A step that has had to be halved this often may be held down by stiffness, and is then worth its dearer stages."""


class Methods:
    def __init__(self, system: System, timeline: Timeline) -> None:
        self._exact_cost = linear.relative_cost(system, timeline)
        self._relaxes = may_relax(system)

    def at(self, level: int) -> Method:
        if self._exact_cost <= WORTH * 2**level:
            return Method.EXACT
        return Method.RELAXING if self._relaxes and level >= STIFF_LEVEL else Method.CLASSICAL
