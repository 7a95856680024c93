"""How a study asks for its stages to be run."""

from dataclasses import dataclass

from hvf.inference.bounds import Correction, Criterion, Kind


@dataclass(frozen=True)
class Settings:
    """The first of ``phis`` decides the verdict. ``draws`` and ``search`` are None for `auto`.

    ``gamma`` is None for eq. 7's own bound.
    """

    seed: int
    phis: tuple[float, ...]
    draws: int | None
    test: Kind
    correction: Correction
    refit: bool
    method: str
    select_all: bool
    keep_probability: float
    budget: int | None
    gamma: float | None
    tolerance: float
    search: bool | None
    visits: int

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return tuple(Criterion(round(1 - phi, 15), self.test, self.correction) for phi in self.phis)

    @property
    def selection_cost(self) -> int:
        """Roughly how many simulations stage 2 takes for a class with a few parameters."""
        usual = {"auto": 4_000, "nested": 200_000}.get(self.method, 400)
        return min(self.budget or usual, usual)
