"""Found modes on FRFs. Records share the modes, and each has its own participations and residual terms."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import LogUniform, Normal, Uniform
from hvf.inference.priors import Parameter
from hvf.likelihood.noise import as_complex
from hvf.likelihood.observations.frf import FrfChannel
from hvf.likelihood.problem import Experiment
from hvf.models.modal.found import ABOVE, BELOW, VISIBLE, Sensors, Slot
from hvf.models.modal.found_frf import FoundFrf, residual_name, residual_terms
from hvf.study.finding import scan
from hvf.study.finding.growth import Candidate
from hvf.study.finding.guess import MOST_DAMPING, Band, Guess, Mode, rounded
from hvf.study.finding.prior import MostlySmall, place_in
from hvf.study.records.base import Comparison
from hvf.study.records.frf import FrfTest

LEAST_HALF_WIDTH = 0.03
"""In lines. An FRF's phase shows a mode that is far narrower than its lines are apart."""
HEADROOM = 1e4
"""A strength may be this many times the highest line over the least scatter."""
RESIDUAL = MostlySmall(0.1, 2.0)
"""Against the FRF's median size: mostly under 0.4, and at most about 100."""
DELAY_TURNS = 0.02
"""The scale of a delay, in cycles of the highest line. Its prior reaches to about three cycles."""
LISTED_POLES, TRIED_POLES = 24, 3
"""Of the likeliest places for a new mode, the first few that are admitted are fitted."""
SCANNED_WIDTHS = 40
"""A pole is judged on the lines within so many of its half-widths."""
BLEMISH, BLEMISH_REACH, SAME_SHAPE = 0.1, 30, 0.9
"""A blemish is under this share of a mode's response, within so many half-widths of it, and has a MAC over this."""
SMOOTH_TERMS, MOST_SMOOTH_TERMS = (0, 4, 9), 100
"""The numbers of further residual terms that are tried for each FRF, and the most for all together."""
EDGE, NEIGHBOUR_DAMPING = 0.1, 0.02


@dataclass(frozen=True, eq=False)
class FoundFrfChannel(FrfChannel):
    """Of so many loose parameters, some always seem to rest on correlated errors. So its factor is by runs of lines."""

    has_own_factor = True

    def by_line(self, scores: Array) -> Array:
        return as_complex(scores * self.signs) / np.sqrt(2)


@dataclass(frozen=True, eq=False)
class Setup:
    """One record under its noise. ``suffix`` ends the names of its own parameters."""

    test: FrfTest
    comparison: Comparison
    suffix: str

    @property
    def fitted(self) -> bool:
        return self.test.record.use == "fit"

    @cached_property
    def channels(self) -> list[FrfChannel]:
        return [frf.channel for frf in self.test.frfs.values()]

    @cached_property
    def spacing(self) -> float:
        return float(np.median(np.diff(self.test.record.frequencies)))

    @cached_property
    def curves(self) -> Array:
        """Legendre's polynomials in √f, which serves narrow and wide bands alike, times the FRFs' general slope."""
        lines = self.test.record.frequencies
        slopes = [np.polyfit(np.log(each.lines), np.log(np.abs(each.values)), 1)[0] for each in self.channels]
        place = np.interp(np.sqrt(lines), np.sqrt(lines[[0, -1]]), (-1, 1))
        polynomials = np.polynomial.legendre.legvander(place, max(SMOOTH_TERMS) - 1).T
        return polynomials * (lines / np.median(lines)) ** np.round(np.median(slopes), 1)


@dataclass(frozen=True, eq=False)
class Miss:
    """What a fit leaves of one FRF, in its sensor's scale, with a ``weight`` per line: one over its variance."""

    setup: Setup
    sensor: int
    lines: Array
    errors: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class Frfs:
    band: Band
    setups: tuple[Setup, ...]

    clear_gain = 1000.0

    @staticmethod
    def of(tests: Sequence[FrfTest], comparisons: Sequence[Comparison]) -> "Frfs":
        pairs = zip(tests, map(_with_own_factors, comparisons), strict=True)
        setups = tuple(Setup(test, each, f"[{test.record.name}]" if len(tests) > 1 else "") for test, each in pairs)
        fitted = [setup for setup in setups if setup.fitted]
        lines = np.concatenate([setup.test.record.frequencies for setup in fitted])
        sizes = {c.name: np.median(np.abs(c.values)) for setup in reversed(fitted) for c in setup.channels}
        names = tuple(dict.fromkeys(c.name for setup in fitted for c in setup.channels))
        least = LEAST_HALF_WIDTH * min(setup.spacing for setup in fitted) / lines.max()
        sensors = Sensors(names, rounded(np.array([sizes[name] for name in names])))
        return Frfs(Band(float(lines.min()), float(lines.max()), min(least, MOST_DAMPING / 100), sensors), setups)

    def resolving(self, guess: Guess) -> "Frfs":
        return self

    def empty(self) -> Guess:
        return Guess((), "0", True)

    def candidate(self, guess: Guess) -> Candidate:
        slots, values, smooth = self.band.slots(guess), self.band.values(guess), int(guess.variant)
        for slot, mode in zip(slots, guess.modes, strict=True):  # its shape is turned to be real at the pivot
            for name in (name for name in mode.own if name.startswith("phase")):
                values[slot.name(name)] += float(np.angle(self.band.turn(mode)))
        own = {setup: self._own_parameters(setup, slots, smooth, values) for setup in self.setups}
        prior = self.band.prior(slots, [each for setup in self.setups if setup.fitted for each in own[setup]])
        z = place_in(prior, values)
        experiments = {}
        for setup in self.setups:
            comparison = setup.comparison
            simulator = self._simulator(setup, slots, smooth, z)
            experiment = Experiment(simulator, comparison.observations, comparison.channels)
            experiments[experiment] = own[setup]
        return Candidate.of(prior, z, experiments)

    def read(self, guess: Guess, values: dict[str, float]) -> Guess:
        return self.band.read(guess, values)

    def with_another(self, guess: Guess) -> list[Guess]:
        """At the poles whose response would take most out of the errors."""
        misses = self._misses(guess)
        narrowest = min(setup.spacing for setup in self.setups)
        lows, highs = scan.stretches(self.band.low, self.band.high, narrowest, MOST_DAMPING)
        centres, half_widths = (lows + highs) / 2, (highs - lows) / 2
        gains = np.sum([_matched(miss, centres, half_widths)[1] for miss in misses], axis=0)
        poles = [(centres[k], half_widths[k]) for k in scan.distinct(lows, highs, gains, LISTED_POLES)]
        larger = (guess.adding(self._mode(guess, misses, *pole)) for pole in poles)
        return list(islice(filter(self.admits, larger), TRIED_POLES))

    def admits(self, guess: Guess) -> bool:
        """Whether each mode is more than one odd line, such as the mains' hum, and no blemish of a stronger mode."""
        fitted, modes = [setup for setup in self.setups if setup.fitted], self.band.counted(guess)
        for mode in modes:
            if not any(self._spans_lines(setup, mode) for setup in fitted):
                return False
            if any(all(self._is_blemish(s, mode, other) for s in fitted) for other in modes if other is not mode):
                return False
        return True

    def _peak(self, setup: Setup, mode: Mode) -> float:
        least = self._simulator(setup, (), 0, None).least_peak(np.array(mode.frequency), np.array(mode.damping))
        return float(least * mode.own[f"strength{setup.suffix}"])

    def _spans_lines(self, setup: Setup, mode: Mode) -> bool:
        """Whether it would still show with its strongest line left out."""
        seen = np.zeros(len(setup.test.record.frequencies))
        for channel in setup.channels:
            height = self._peak(setup, mode) * abs(mode.shape[self.band.sensors.names.index(channel.name)])
            sizes = height * self._scale(channel) * _falloff(mode, channel.lines) / channel.scatter
            seen[np.searchsorted(setup.test.record.frequencies, channel.lines)] += sizes**2 / 2
        return bool(seen.sum() - seen.max() > min(seen.max(), 2 * VISIBLE))

    def _is_blemish(self, setup: Setup, mode: Mode, other: Mode) -> bool:
        """A real peak is never quite a linear mode's, and its flaws fit as faint modes of the same shape beside it."""
        falloff = float(_falloff(other, np.array(mode.frequency)))
        alike = abs(np.vdot(mode.shape, other.shape)) ** 2 > SAME_SHAPE
        faint = self._peak(setup, mode) < BLEMISH * falloff * self._peak(setup, other)
        return bool(alike and faint and falloff > 1 / BLEMISH_REACH)

    def variants(self, guess: Guess) -> dict[str, Guess]:
        """With no delay, with other residual terms, and with or without a mode on each side of the band."""
        low, high = self.band.low, self.band.high
        places = {BELOW: max(low - EDGE * (high - low), 0.8 * low), ABOVE: high + EDGE * (high - low)}
        outside = {self.band.side(mode): mode for mode in guess.modes}
        outputs = sum(len(setup.channels) for setup in self.setups)
        others = [n for n in SMOOTH_TERMS if str(n) != guess.variant and n * outputs <= MOST_SMOOTH_TERMS]
        misses, variants = self._misses(guess), {"no delay": self._undelayed(guess)}
        variants |= {f"{n} smooth terms": replace(guess, variant=str(n)) for n in others}
        for side, frequency in places.items():
            if side in outside:
                variants[side] = guess.without(outside[side])
            else:
                variants[side] = guess.adding(self._mode(guess, misses, frequency, NEIGHBOUR_DAMPING * frequency))
        return variants

    def _undelayed(self, guess: Guess) -> Guess:
        """While modes are missing, the delay and the residuals stand in for them, and a climb seldom undoes that."""
        delays = {setup.suffix: guess.rest.get(f"response.delay{setup.suffix}", 0.0) for setup in self.setups}
        modes = []
        for mode in guess.modes:
            lags = {f"phase{suffix}": 2 * np.pi * delay * mode.frequency for suffix, delay in delays.items()}
            modes.append(replace(mode, own={name: value - lags.get(name, 0.0) for name, value in mode.own.items()}))
        rest = {name: value for name, value in guess.rest.items() if not name.startswith(("response.", "residual."))}
        return replace(guess, modes=tuple(modes), rest=rest)

    def _mode(self, guess: Guess, misses: Sequence[Miss], frequency: float, half_width: float) -> Mode:
        """With the shape and the participations that best match what is left."""
        fitted = [setup for setup in self.setups if setup.fitted]
        peaks = np.zeros((len(self.band.sensors.names), len(fitted)), dtype=complex)
        for miss in misses:
            peak = _matched(miss, np.array([frequency]), np.array([half_width]))[0][0]
            delay = guess.rest.get(f"response.delay{miss.setup.suffix}", 0.0)
            peaks[miss.sensor, fitted.index(miss.setup)] = peak * np.exp(2j * np.pi * delay * frequency)
        shape = np.linalg.svd(peaks, full_matrices=False)[0][:, 0]
        own: dict[str, float] = {}
        damping = half_width / frequency
        for setup, column in zip(fitted, peaks.T, strict=True):
            peak = shape.conj() @ column / (np.sum(np.abs(shape[column != 0]) ** 2) + 1e-300)
            least = self._simulator(setup, (), 0, None).least_peak(np.array(frequency), np.array(damping))
            own |= {f"strength{setup.suffix}": float(abs(peak) / least), f"phase{setup.suffix}": float(np.angle(peak))}
        return Mode(guess.next_tag, frequency, damping, shape, own)

    def _scale(self, channel: FrfChannel) -> float:
        return float(self.band.sensors.scales[self.band.sensors.names.index(channel.name)])

    def _noise(self, setup: Setup) -> float:
        return float(rounded(np.array(min(each.scatter.min() / self._scale(each) for each in setup.channels)))[0])

    def _simulator(self, setup: Setup, slots: tuple[Slot, ...], smooth: int, z: Array | None) -> FoundFrf:
        return FoundFrf(
            record=setup.test.record,
            slots=slots,
            sensors=self.band.sensors,
            band=(self.band.low, self.band.high),
            suffix=setup.suffix,
            optima=None if z is None else z[None],
            spacing=setup.spacing,
            noise=self._noise(setup),
            curves=setup.curves[:smooth],
        )

    def _own_parameters(
        self, setup: Setup, slots: Sequence[Slot], smooth: int, values: dict[str, float]
    ) -> list[Parameter]:
        suffix = setup.suffix
        highest = max(np.abs(each.values).max() / self._scale(each) for each in setup.channels) / self._noise(setup)
        strength = LogUniform(1.0, float(rounded(np.array(HEADROOM * highest))[0]))
        own = []
        for slot in slots:
            # Any whole turn is the same prior, so its ends are put far from where the phase is.
            centre = round(values.get(slot.name("phase") + suffix, 0.0))
            own.append(Parameter(slot.name("strength") + suffix, strength))
            own.append(Parameter(slot.name("phase") + suffix, Uniform(centre - np.pi, centre + np.pi), "rad", "rad"))
        own.append(Parameter(f"response.tilt{suffix}", Normal(1.0, 1.0)))
        own.append(Parameter(f"response.delay{suffix}", MostlySmall(DELAY_TURNS / self.band.high, 1.5), "s", "s"))
        for output in setup.test.frfs:
            names = (
                residual_name(term, output, part, suffix) for term in residual_terms(smooth) for part in ("re", "im")
            )
            own += [Parameter(name, RESIDUAL) for name in names]
        return [*own, *setup.comparison.parameters]

    def _misses(self, guess: Guess) -> list[Miss]:
        candidate = self.candidate(guess)
        batch = candidate.problem.simulate(candidate.problem.values(candidate.z[None]), 1, 0)
        places = [(setup, channel) for setup in self.setups if setup.fitted for channel in setup.channels]
        misses = []
        for (setup, frf), channel, predicted in zip(places, candidate.problem.channels, batch.predicted, strict=True):
            scale = self._scale(frf)
            noise = np.broadcast_to(channel.noise.scale(predicted, batch.values), predicted.shape)[0, ::2]
            errors = (frf.values - as_complex(predicted[0])) / scale
            misses.append(Miss(setup, self.band.sensors.names.index(frf.name), frf.lines, errors, (scale / noise) ** 2))
        return misses


def _with_own_factors(comparison: Comparison) -> Comparison:
    parts = [{each.name: getattr(channel, each.name) for each in fields(channel)} for channel in comparison.channels]
    return replace(comparison, channels=tuple(FoundFrfChannel(**each) for each in parts))


def _falloff(mode: Mode, frequencies: Array) -> Array:
    """The size of its response there, over that at its peak."""
    return 1 / np.hypot(1, (frequencies / mode.frequency - 1) / mode.damping)


def _matched(miss: Miss, centres: Array, half_widths: Array) -> tuple[Array, Array]:
    """For each pole, the peak of the mode that best fits the errors, and the log-likelihood that it gains."""
    peaks, gains = np.zeros(len(centres), dtype=complex), np.zeros(len(centres))
    firsts = np.searchsorted(miss.lines, centres - SCANNED_WIDTHS * half_widths)
    lasts = np.searchsorted(miss.lines, centres + SCANNED_WIDTHS * half_widths)
    for k in np.flatnonzero(lasts > firsts):
        near = slice(firsts[k], lasts[k])
        response = 1 / (1 + 1j * (miss.lines[near] - centres[k]) / half_widths[k])
        weighted = response.conj() * miss.weight[near]
        energy = (weighted @ response).real
        peaks[k] = weighted @ miss.errors[near] / energy
        gains[k] = 0.5 * abs(peaks[k]) ** 2 * energy
    return peaks, gains
