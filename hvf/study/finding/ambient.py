"""Found modes on ambient records. Records share the modes, and each has its own forces and background."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import LogNormal, LogUniform, Normal
from hvf.inference.priors import Parameter
from hvf.likelihood.observations.cross_spectrum import CrossSpectrum, hermitian
from hvf.likelihood.problem import Experiment
from hvf.models.modal.found import ABOVE, BELOW, Sensors, Slot
from hvf.models.modal.found_density import LINKED, FoundDensity, has_blur, least_peak, link_name, noise_links
from hvf.models.spectra import DensityRecord
from hvf.study.finding import scan
from hvf.study.finding.growth import Candidate
from hvf.study.finding.guess import MOST_DAMPING, Band, Guess, Mode, rounded
from hvf.study.finding.prior import place_in
from hvf.study.records.base import Comparison
from hvf.study.records.spectrum import SpectrumTest

SHAPED, WHITE = "shaped", "white"
"""The two backgrounds."""
FLOOR_PARTS, FLOOR_QUANTILE = 20, 0.2
"""A sensor's floor is this quantile of its mean power in so many parts of the band."""
LEAST_HALF_WIDTH = 0.3
"""In lines. A narrower peak cannot be told from a tone."""
HEADROOM = 100.0
"""A strength may be this many times the highest ordinate."""
FAINTEST_NEIGHBOUR = 0.01
NOISE = LogNormal(5.0, 110.0)
"""Over the floor: a median of 0.2, and a factor of 12 for each sd. The floor also holds the modes' skirts."""
BLUR = LogNormal(0.6, 1.7)
"""A median of 0.2, and a factor of 4.4 for each sd."""
TRIED_HUMPS = 2
POOLS = (32, 24, 16, 12, 8, 6, 4, 3, 2)
LEAST_ORDINATES, ORDINATES_PER_HALF_WIDTH = 100, 2.5
"""Lines are pooled, for speed, while a record keeps so many ordinates and its sharpest mode so many."""
EDGE, NEIGHBOUR_DAMPING = 0.15, 0.02
"""A mode outside is started from this share of the band at its end, as far beyond it, with this damping."""


@dataclass(frozen=True, eq=False)
class Setup:
    """One record with so many lines ``pooled``. ``suffix`` ends the names of its own parameters."""

    test: SpectrumTest
    pooled: int
    suffix: str

    @cached_property
    def comparison(self) -> Comparison:
        return self.test.jointly(self.pooled, {}, {})

    @cached_property
    def matrices(self) -> Array:
        return self.test.lines.pooled(self.pooled).matrices

    @property
    def fitted(self) -> bool:
        return self.test.record.use == "fit"


@dataclass(frozen=True, eq=False)
class Ambient:
    band: Band
    setups: tuple[Setup, ...]

    clear_gain = 30.0

    @staticmethod
    def of(tests: Sequence[SpectrumTest]) -> "Ambient":
        fitted = [test for test in tests if test.record.use == "fit"]
        low = min(test.lines.bins[0] * test.lines.spacing for test in fitted)
        high = max(test.lines.bins[-1] * test.lines.spacing for test in fitted)
        least = LEAST_HALF_WIDTH * min(test.lines.spacing for test in fitted) / high
        band = Band(low, high, min(least, MOST_DAMPING / 10), _sensors(fitted))
        setups = [Setup(test, _pool(test), f"[{test.record.name}]" if len(tests) > 1 else "") for test in tests]
        return Ambient(band, tuple(setups))

    def resolving(self, guess: Guess) -> "Ambient":
        """With pools that are narrow enough for these modes. Itself, if they are."""
        half_width = min((mode.damping * mode.frequency for mode in self.band.counted(guess)), default=np.inf)
        setups = []
        for setup in self.setups:
            most = max(half_width / setup.test.lines.spacing / ORDINATES_PER_HALF_WIDTH, 1)
            setups.append(setup if setup.pooled <= most else replace(setup, pooled=int(most)))
        return self if tuple(setups) == self.setups else replace(self, setups=tuple(setups))

    def empty(self) -> Guess:
        rest: dict[str, float] = {}
        for setup in self.setups:
            powers = np.median(np.einsum("kii->ki", self._scaled(setup, setup.matrices)).real, axis=0)
            rest |= {f"noise.{name}{setup.suffix}": p for name, p in zip(setup.test.outputs, powers, strict=True)}
        return Guess((), SHAPED, False, rest)

    def candidate(self, guess: Guess) -> Candidate:
        slots, values = self.band.slots(guess), self.band.values(guess)
        for setup, key, names, turn in self._links(guess):
            link = turn * guess.links.get(key, 0j) if setup.fitted else 0j
            values |= dict(zip(names, (link.real, link.imag), strict=True))
        own = {setup: self._own_parameters(setup, slots, guess.variant) for setup in self.setups}
        prior = self.band.prior(slots, [each for setup in self.setups if setup.fitted for each in own[setup]])
        z = place_in(prior, values)
        experiments = {}
        for setup in self.setups:
            comparison, band = setup.comparison, (self.band.low, self.band.high)
            assert isinstance(comparison.record, DensityRecord)
            simulator = FoundDensity(
                record=comparison.record,
                slots=slots,
                sensors=self.band.sensors,
                band=band,
                suffix=setup.suffix,
                optima=z[None],
                spacing=setup.test.lines.spacing,
                shaped=guess.variant == SHAPED,
            )
            experiment = Experiment(simulator, comparison.observations, comparison.channels)
            experiments[experiment] = own[setup]
        return Candidate.of(prior, z, experiments)

    def read(self, guess: Guess, values: dict[str, float]) -> Guess:
        found = self._links(guess)
        links = {key: complex(*(values[name] for name in names)) for setup, key, names, _ in found if setup.fitted}
        return replace(self.band.read(guess, values), links=links)

    def with_another(self, guess: Guess) -> list[Guess]:
        narrowest = 2 * max(setup.pooled * setup.test.lines.spacing for setup in self.setups)
        stretches = scan.stretches(self.band.low, self.band.high, narrowest, MOST_DAMPING)
        larger = []
        humps = scan.humps(self._leftovers(guess), *stretches)
        lows, highs, gains = np.reshape([(hump.low, hump.high, hump.gain) for hump in humps], (-1, 3)).T
        for hump in (humps[k] for k in scan.distinct(lows, highs, gains, TRIED_HUMPS)):
            centre, half_width = (hump.low + hump.high) / 2, (hump.high - hump.low) / 2
            strengths = {
                s: hump.height / float(least_peak(np.array(half_width / s.test.lines.spacing))) for s in self.setups
            }
            larger.append(guess.adding(self._mode(guess, centre, half_width / centre, hump.shape, strengths)))
        return larger

    def admits(self, guess: Guess) -> bool:
        return True

    def variants(self, guess: Guess) -> dict[str, Guess]:
        """With the other background or kind of shape, and with or without a mode on each side of the band."""
        variants = {"background": replace(guess, variant=WHITE if guess.variant == SHAPED else SHAPED)}
        low, high = self.band.low, self.band.high
        edge = EDGE * (high - low)
        ends = {BELOW: (low, low + edge, max(low - edge, 0.8 * low)), ABOVE: (high - edge, high, high + edge)}
        outside = {self.band.side(mode): mode for mode in guess.modes}
        leftovers = self._leftovers(guess)
        for side, (first, last, frequency) in ends.items():
            if side in outside:
                variants[side] = guess.without(outside[side])
                continue
            for hump in scan.humps(leftovers, np.array([first]), np.array([last])):
                strengths = dict.fromkeys(self.setups, 2 * hump.height)
                variants[side] = guess.adding(self._mode(guess, frequency, NEIGHBOUR_DAMPING, hump.shape, strengths))
        if guess.modes and len(self.band.sensors.names) > 1:
            variants["shapes"] = replace(guess, is_complex=not guess.is_complex)
        return variants

    def _mode(
        self, guess: Guess, frequency: float, damping: float, shape: Array, strengths: dict[Setup, float]
    ) -> Mode:
        own = {f"strength{setup.suffix}": strength for setup, strength in strengths.items() if setup.fitted}
        return Mode(guess.next_tag, frequency, damping, shape, own)

    def _links(self, guess: Guess) -> Iterator[tuple[Setup, tuple[str, int, int], list[str], complex]]:
        """Each coherence's record, key and names; and how it turns as both shapes are made 1 at their pivots."""
        slots, modes = self.band.slots(guess), guess.modes
        for setup in self.setups:
            for j, k in _linked(len(slots)):
                names = [link_name(slots[j], slots[k], part, setup.suffix) for part in ("re", "im")]
                turn = self.band.turn(modes[j]) / self.band.turn(modes[k])
                yield setup, (setup.suffix, modes[j].tag, modes[k].tag), names, turn

    def _own_parameters(self, setup: Setup, slots: Sequence[Slot], variant: str) -> list[Parameter]:
        names = list(setup.test.outputs)
        scales = self.band.sensors.scales[self.band.sensors.places(tuple(names))]
        highest = float(rounded(HEADROOM * np.sum(np.abs(setup.test.lines.values / scales) ** 2, axis=1).max())[0])
        # Slopes are per half of the band, so a band of many octaves has steeper ones.
        steep = max(1.0, float(np.log(self.band.high / self.band.low)))
        own: list[Parameter] = []
        for slot in slots:
            own.append(
                Parameter(slot.name("strength"), LogUniform(1.0 if slot.counted else FAINTEST_NEIGHBOUR, highest))
            )
            if has_blur(slot, variant == SHAPED, tuple(names)):
                own.append(Parameter(slot.name("blur"), BLUR))
        for j, k in _linked(len(slots)):
            own += [Parameter(link_name(slots[j], slots[k], part, ""), Normal(0.0, 1.0)) for part in ("re", "im")]
        if slots:
            own.append(Parameter("excitation.tilt", Normal(1.0, 1.0)))
        own += [Parameter(f"noise.{name}", NOISE) for name in names]
        if variant == SHAPED:
            own += [Parameter(f"noise.{n}.{part}", Normal(0.0, steep)) for n in names for part in ("slope", "bend")]
            for i, j in noise_links(len(names)):
                own.append(Parameter(f"noise.{names[i]}.share.{names[j]}", Normal(0.0, 1.0)))
                own.append(Parameter(f"noise.{names[i]}.tilt.{names[j]}", Normal(0.0, 0.5)))
        return [replace(parameter, name=parameter.name + setup.suffix) for parameter in own]

    def _scaled(self, setup: Setup, matrices: Array) -> Array:
        scales = self.band.sensors.scales[self.band.sensors.places(tuple(setup.test.outputs))]
        return matrices / np.outer(scales, scales)

    def _leftovers(self, guess: Guess) -> list[scan.Leftover]:
        candidate, sensors = self.candidate(guess), self.band.sensors
        values = candidate.problem.values(candidate.z[None])
        leftovers = []
        for setup, experiment in zip((s for s in self.setups if s.fitted), candidate.problem.experiments, strict=True):
            (observation,) = experiment.observations
            assert isinstance(observation, CrossSpectrum)
            expected = hermitian(observation.expected(experiment.simulator.run(values, 1, 0).outputs, values))
            matrices = self._scaled(setup, setup.matrices), self._scaled(setup, expected)
            places, axis = sensors.places(observation.outputs), experiment.channels[0].axis
            leftovers.append(scan.Leftover.of(axis, setup.pooled, *matrices, places, len(sensors.names)))
        return leftovers


def _linked(modes: int) -> list[tuple[int, int]]:
    return [(j, k) for j in range(modes) for k in range(max(j - LINKED, 0), j)]


def _sensors(tests: Sequence[SpectrumTest]) -> Sensors:
    floors: dict[str, list[float]] = {}
    for test in tests:
        parts = np.array_split(np.abs(test.lines.values) ** 2, min(FLOOR_PARTS, len(test.lines.bins) // 10))
        lows = np.quantile([part.mean(axis=0) for part in parts], FLOOR_QUANTILE, axis=0)
        for name, floor in zip(test.outputs, lows, strict=True):
            floors.setdefault(name, []).append(floor)
    return Sensors(tuple(floors), rounded(np.sqrt([min(each) for each in floors.values()])))


def _pool(test: SpectrumTest) -> int:
    lines = test.lines
    return next((n for n in POOLS if len(lines.bins) >= n * LEAST_ORDINATES and lines.is_smooth_over(n)), 1)
