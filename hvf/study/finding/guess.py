"""A set of modes as the search holds it, and the parameters that any kind of record gives such a set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import Dependent, Distribution, LogUniform, Uniform
from hvf.inference.priors import Parameter, Prior
from hvf.models.modal.found import ABOVE, BELOW, Sensors, Slot
from hvf.study.finding.prior import MostlySmall, NextUp, ShapeEntry

MOST_DAMPING = 0.2
"""A broader hump is background, and no mode."""
IMAGINARY_SCALE, IMAGINARY_GROWTH = 0.03, 1.2
"""Of a shape's imaginary parts, two in three are under 0.05 of its largest entry, and one in twenty is over 0.15."""
CLEAR_ENTRY = 0.2
"""Of the largest entry, in the sensors' own scales."""
REACH = 2.0
"""A mode outside the band lies within this factor of its edge. One that is farther away looks much the same."""


@dataclass(frozen=True, eq=False)
class Mode:
    """``shape`` is in the sensors' own scales. ``own`` has its other parameters, by their names after its label.

    ``tag`` stays with it when other modes come and go.
    """

    tag: int
    frequency: float
    damping: float
    shape: Array
    own: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Guess:
    """``modes`` rise in frequency. ``variant`` names what else the class assumes, and ``rest`` has its values.

    ``links`` has the forces' raw coherences, by record and the two modes' tags.
    """

    modes: tuple[Mode, ...]
    variant: str
    is_complex: bool
    rest: Mapping[str, float] = field(default_factory=dict)
    links: Mapping[tuple[str, int, int], complex] = field(default_factory=dict)

    @property
    def next_tag(self) -> int:
        return 1 + max((mode.tag for mode in self.modes), default=0)

    def adding(self, mode: Mode) -> "Guess":
        return replace(self, modes=tuple(sorted((*self.modes, mode), key=lambda each: each.frequency)))

    def without(self, mode: Mode) -> "Guess":
        return replace(self, modes=tuple(each for each in self.modes if each is not mode))


@dataclass(frozen=True, eq=False)
class Band:
    """Where modes are sought, in Hz; the least damping that the records could show; and the sensors."""

    low: float
    high: float
    least_damping: float
    sensors: Sensors

    def side(self, mode: Mode) -> str | None:
        return BELOW if mode.frequency < self.low else ABOVE if mode.frequency > self.high else None

    def pivot(self, mode: Mode) -> int:
        """The sensor that moves most, of those that show the mode clearly."""
        sizes = np.abs(mode.shape)
        return int(np.argmax(sizes * self.sensors.scales * (sizes >= CLEAR_ENTRY * sizes.max())))

    def turn(self, mode: Mode) -> complex:
        """The sign or phase that its shape loses by being made 1 at the pivot."""
        entry = mode.shape[self.pivot(mode)]
        return complex(entry / abs(entry))

    def counted(self, guess: Guess) -> list[Mode]:
        return [mode for mode in guess.modes if self.side(mode) is None]

    def slots(self, guess: Guess) -> tuple[Slot, ...]:
        labels = {mode.tag: f"mode{k + 1}" for k, mode in enumerate(self.counted(guess))}
        names = self.sensors.names
        return tuple(Slot(self.side(m) or labels[m.tag], names[self.pivot(m)], guess.is_complex) for m in guess.modes)

    def prior(self, slots: Sequence[Slot], others: Sequence[Parameter]) -> Prior:
        """Of the modes' frequencies, damping ratios and shapes, and then of the ``others``."""
        counted = [slot.name("frequency") for slot in slots if slot.counted]
        frequencies: dict[str, Distribution | Dependent] = {
            f"{BELOW}.frequency": Uniform(self.low / REACH, self.low),
            f"{ABOVE}.frequency": Uniform(self.high, self.high * REACH),
        }
        for k, name in enumerate(counted):
            frequencies[name] = NextUp(self.low, self.high, len(counted) - k, counted[k - 1] if k else None)
        damping, parameters = LogUniform(self.least_damping, MOST_DAMPING), []
        for slot in slots:
            parameters.append(Parameter(slot.name("frequency"), frequencies[slot.name("frequency")], "Hz", "Hz"))
            parameters.append(Parameter(slot.name("damping"), damping, "", "%", 0.01))
            parameters += self._shape(slot)
        return Prior((*parameters, *others))

    def _shape(self, slot: Slot) -> Iterator[Parameter]:
        scales = self.sensors.scales / self.sensors.scales[self.sensors.names.index(slot.pivot)]
        earlier: list[tuple[str, float]] = []
        for sensor, scale in zip(self.sensors.names, scales.tolist(), strict=True):
            if sensor == slot.pivot:
                continue
            real, *imaginary = slot.entry_names(sensor)
            yield Parameter(real, ShapeEntry(scale, tuple(earlier)))
            yield from (Parameter(name, MostlySmall(IMAGINARY_SCALE * scale, IMAGINARY_GROWTH)) for name in imaginary)
            earlier.append((real, scale))

    def values(self, guess: Guess) -> dict[str, float]:
        """Of all its parameters but the links."""
        values = dict(guess.rest)
        for slot, mode in zip(self.slots(guess), guess.modes, strict=True):
            values |= {slot.name(name): value for name, value in mode.own.items()}
            values |= {slot.name("frequency"): mode.frequency, slot.name("damping"): mode.damping}
            shape = mode.shape * self.sensors.scales
            for sensor, entry in zip(self.sensors.names, shape / shape[self.pivot(mode)], strict=True):
                values |= dict(zip(slot.entry_names(sensor), (entry.real, entry.imag), strict=False))
        return values

    def read(self, guess: Guess, values: Mapping[str, float]) -> Guess:
        """The guess with these values, but for its links."""
        slots, columns = self.slots(guess), {name: np.array([value]) for name, value in values.items()}
        modes = []
        for slot, mode in zip(slots, guess.modes, strict=True):
            frequency, damping = values[slot.name("frequency")], values[slot.name("damping")]
            named = {
                name.removeprefix(slot.name("")): v for name, v in values.items() if name.startswith(slot.name(""))
            }
            own = {name: value for name, value in named.items() if not name.startswith(("shape", "force"))}
            modes.append(Mode(mode.tag, frequency, damping, slot.shape(self.sensors, columns, 1)[0], own))
        labels = {slot.label for slot in slots}
        rest = {name: value for name, value in values.items() if name.split(".")[0] not in labels}
        return Guess(tuple(modes), guess.variant, guess.is_complex, rest)


def rounded(values: Array) -> Array:
    """To four digits, so that no prior depends on how one machine rounds."""
    return np.array([float(f"{value:.4g}") for value in np.ravel(values)])
