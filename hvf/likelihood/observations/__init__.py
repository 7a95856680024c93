"""The kinds of observation. Each has its channels, and a way to bring a model's outputs into their form."""

from collections.abc import Mapping, Sequence

from hvf.arrays import Array, Values
from hvf.kernel import Finish
from hvf.language.expressions import Expr


class Observation:
    """A frozen dataclass. One that depends on parameters names them, and can be bound."""

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        """From a simulator's outputs, the counterpart ``[n, N]`` of each of this observation's channels."""
        raise NotImplementedError

    @property
    def channel_count(self) -> int:
        """For one that `has_gradient`."""
        return 1

    @property
    def has_gradient(self) -> bool:
        return False

    def pulled_back(self, outputs: Mapping[str, Array], by_channel: Sequence[Array]) -> dict[str, Array]:
        """`predict`, backwards: from some quantity's slopes in the counterparts, its slopes in the outputs."""
        raise NotImplementedError

    def finish(self) -> tuple[str, Finish] | None:
        """The output that it reads and all that it does to it, if compiled code can do that instead."""
        return None

    @property
    def names(self) -> frozenset[str]:
        return frozenset()

    def transforms(self, output: str) -> bool:
        """Whether it compares a function of that output, in other units than the output's own."""
        return False

    def bound(self, bindings: Mapping[str, Expr]) -> "Observation":
        """In the sampled parameters."""
        return self
