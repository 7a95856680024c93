"""What the classes' draws on one record are gathered in."""

from dataclasses import dataclass, field

from hvf.arrays import Array
from hvf.language.units import Unit
from hvf.prediction.document import Caution
from hvf.prediction.output import OutputDraws


@dataclass(eq=False)
class RecordDraws:
    """Per output, the samples ``kept`` for its bands, and their ``times``; and ``classes[name][output]``.

    The curves of FRFs, spectra and modes have their own ``units``, and lie ``along`` something other than time.
    """

    record: str
    outputs: list[str]
    kept: dict[str, Array] = field(default_factory=dict)
    times: dict[str, Array] = field(default_factory=dict)
    classes: dict[str, dict[str, OutputDraws]] = field(default_factory=dict)
    cautions: list[Caution] = field(default_factory=list)
    along: dict[str, str] = field(default_factory=dict)
    units: dict[str, Unit | None] = field(default_factory=dict)
