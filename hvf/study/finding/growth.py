"""The search for how many modes there are. It climbs the Laplace evidence by adding and dropping one at a time.

Every start comes from the data, and none from chance.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import climb, posterior
from hvf.inference.laplace import log_mass
from hvf.inference.priors import Z_RANGE, Parameter, Prior
from hvf.likelihood.problem import Experiment, Problem
from hvf.running.execute import Executor
from hvf.running.objective import Scorer
from hvf.study.finding.guess import Band, Guess

START_RANGE = 2.5
"""In prior sd. Farther out a bounded parameter hardly moves, and a climb would stall."""
ROUND_STEPS, MOST_ROUNDS = 5, 12
SETTLED, PATIENCE = 0.5, 2.0
"""A climb ends once a round gains under the first, or once so many such rounds would not make it the best."""
BETTER = 0.5
"""The least gain in log evidence that counts as progress."""
CLOSE = 3.0
"""A further mode that costs less than this in log evidence may be one of two that only help together."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A guess as a class: its ``problem``, its held-out records, and its own place ``z`` there."""

    problem: Problem
    unfitted: tuple[Experiment, ...]
    z: Array

    @staticmethod
    def of(prior: Prior, z: Array, own: Mapping[Experiment, Sequence[Parameter]]) -> "Candidate":
        """From each record with its ``own`` parameters, which are in the ``prior`` already if it is fitted."""
        fitted, unfitted = [], []
        for experiment, parameters in own.items():
            if experiment.record.use == "fit":
                fitted.append(experiment)
            else:
                unfitted.append(replace(experiment, prior=Prior(tuple(parameters))))
        return Candidate(Problem(prior, tuple(fitted)), tuple(unfitted), z)


@dataclass(frozen=True, eq=False)
class Fit:
    guess: Guess
    log_evidence: float


class Family(Protocol):
    """The modal models of one kind of record."""

    @property
    def band(self) -> Band: ...

    @property
    def clear_gain(self) -> float:
        """A mode that adds this much log evidence is taken without first trying other assumptions in its place."""

    def empty(self) -> Guess: ...

    def resolving(self, guess: Guess) -> "Family":
        """One that compares the data finely enough for these modes: itself, if it does."""

    def candidate(self, guess: Guess) -> Candidate: ...

    def read(self, guess: Guess, values: dict[str, float]) -> Guess:
        """The guess with the values of its candidate's parameters."""

    def with_another(self, guess: Guess) -> list[Guess]:
        """With one more mode, where the data most call for it, the likeliest first."""

    def admits(self, guess: Guess) -> bool:
        """Whether all its modes may be the structure's."""

    def variants(self, guess: Guess) -> dict[str, Guess]:
        """With the same modes in the band, and each with one other assumption changed, by its name."""


class Growth:
    """``fits`` has the best that is known for each number of modes."""

    def __init__(self, family: Family, most: int) -> None:
        self.family, self.most = family, most
        self.fits: dict[int, Fit] = {}
        self._executor = Executor(1)
        self._tried: list[Guess] = []
        self._changed: set[tuple[int, str]] = set()

    @property
    def best(self) -> Fit:
        return max(self.fits.values(), key=lambda fit: fit.log_evidence)

    def count(self, guess: Guess) -> int:
        return len(self.family.band.counted(guess))

    def run(self, start: Guess) -> None:
        """Add the likeliest mode for as long as that helps; then try every other move; and so on until none does."""
        self._try([start])
        while self.fits:
            best = self.best
            larger = self._larger(best.guess)
            self._try(self._new(larger[:1]))
            if self.best.log_evidence > best.log_evidence + self.family.clear_gain:
                continue
            moves = (self._variants(best), self._new(larger[1:]), self._new(self._smaller(best.guess)))
            if not any(self._improves(guesses, best) for guesses in moves) and not self._two_help(best):
                return

    def _improves(self, guesses: Iterable[Guess], best: Fit) -> bool:
        self._try(guesses)
        return self.best.log_evidence > best.log_evidence + BETTER

    def _two_help(self, best: Fit) -> bool:
        next_up = self.fits.get(self.count(best.guess) + 1)
        if next_up is None or next_up.log_evidence < best.log_evidence - CLOSE:
            return False
        return self._improves(self._new(self._larger(next_up.guess)[:1]), best)

    def _variants(self, best: Fit) -> Iterable[Guess]:
        """Each assumption is changed once for each number of modes, in the best fit so far."""
        count = self.count(best.guess)
        for name in self.family.variants(best.guess):
            guess = self.family.variants(self.fits[count].guess).get(name)
            if guess and (count, name) not in self._changed:
                self._changed.add((count, name))
                yield guess

    def _larger(self, guess: Guess) -> list[Guess]:
        return self.family.with_another(guess) if self.count(guess) < self.most else []

    def _smaller(self, guess: Guess) -> Iterable[Guess]:
        """Without the mode that is least missed."""
        smaller = [guess.without(mode) for mode in self.family.band.counted(guess)]
        if smaller:
            yield max(smaller, key=self._log_likelihood)

    def _log_likelihood(self, guess: Guess) -> float:
        candidate = self.family.candidate(guess)
        return float(Scorer(candidate.problem, self._executor).objective(0)(candidate.z[None])[0])

    def _new(self, guesses: Iterable[Guess]) -> Iterable[Guess]:
        return (guess for guess in guesses if not any(_is_like(guess, other) for other in self._tried))

    def _try(self, guesses: Iterable[Guess]) -> None:
        for guess in guesses:
            fit, count = self.fitted(guess), self.count(guess)
            self._tried += [guess, fit.guess] if fit else [guess]
            if not fit or not self.family.admits(fit.guess):
                continue
            if count not in self.fits or fit.log_evidence > self.fits[count].log_evidence:
                self.fits[count] = fit

    def fitted(self, guess: Guess) -> Fit | None:
        """At the peak of its posterior, or near enough to say that it is no rival."""
        candidate = self.family.candidate(guess)
        target = posterior(Scorer(candidate.problem, self._executor).objective(0))
        z = _inside(candidate)
        height = float(target(z[None])[0])
        for _ in range(MOST_ROUNDS):
            peaks = climb(target, z[None], Z_RANGE, iterations=ROUND_STEPS)
            if not peaks:
                return None
            gain, height, z = peaks[0].value - height, peaks[0].value, peaks[0].z
            deficit = self.best.log_evidence - log_mass(peaks[0]) if self.fits else 0.0
            if gain < SETTLED or PATIENCE * gain < deficit:
                break
        return Fit(self.family.read(guess, candidate.problem.named(z)), log_mass(peaks[0]))


def _is_like(one: Guess, other: Guess) -> bool:
    """Whether they assume the same, and each mode lies within the half-power band of its counterpart."""
    if (one.variant, one.is_complex, len(one.modes)) != (other.variant, other.is_complex, len(other.modes)):
        return False
    pairs = zip(one.modes, other.modes, strict=True)
    return all(abs(np.log(a.frequency / b.frequency)) < min(a.damping, b.damping) for a, b in pairs)


def _inside(candidate: Candidate) -> Array:
    """Its ``z``, with each damping ratio and strength clear of its prior's ends."""
    bounded = [".damping" in name or ".strength" in name for name in candidate.problem.prior.names]
    return np.where(bounded, np.clip(candidate.z, -START_RANGE, START_RANGE), candidate.z)
