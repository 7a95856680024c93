"""A cap on simulations that no search or sampler can pass, since it sits between them and the model."""

from dataclasses import dataclass

from hvf.arrays import Array
from hvf.inference.target import Differentiable, Slope, Target, expect, has_gradient


class OutOfBudget(Exception):
    """A batch was refused whole, so nothing of it was simulated."""


@dataclass(eq=False)
class Budgeted:
    """A target that has ``left`` simulations to give. It is infinite where the study states no budget."""

    target: Target
    left: float

    @property
    def costly(self) -> bool:
        return self.target.costly

    def __call__(self, z: Array) -> Array:
        self._spend(len(z))
        return self.target(z)

    def slope(self, z: Array, steps: Array) -> Slope:
        self._spend(len(z) * (z.shape[1] + 1))
        return self.target.slope(z, steps)

    @property
    def has_gradient(self) -> bool:
        return has_gradient(self.target)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        assert isinstance(self.target, Differentiable)
        self._spend(len(z))
        return self.target.gradient(z)

    def expect(self, count: float) -> None:
        expect(self.target, min(count, self.left))

    def share(self, share: float) -> "Budgeted":
        """For a step that may take only this share of what is left. What it takes is charged here too."""
        return Budgeted(self, share * self.left)

    def keeping(self, reserve: float) -> "Budgeted":
        """For a step that must leave ``reserve`` simulations to those after it."""
        return Budgeted(self, max(self.left - reserve, 0))

    def afford(self, count: int, each: float = 1) -> int:
        """How many of ``count`` things can be paid for, at ``each`` simulations apiece."""
        return int(min(count, self.left / each))

    def _spend(self, count: int) -> None:
        if count > self.left:
            raise OutOfBudget
        self.left -= count
