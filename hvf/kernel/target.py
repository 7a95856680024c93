"""What code generation needs to know of a processor."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Target:
    """A processor in LLVM's terms. ``features`` is a list such as ``+avx2,-avx512f``."""

    triple: str
    cpu: str = ""
    features: str = ""

    @cached_property
    def _enabled(self) -> frozenset[str]:
        return frozenset(feature[1:] for feature in self.features.split(",") if feature.startswith("+"))

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def has_fma(self) -> bool:
        return "fma" in self._enabled or self.triple.startswith(("aarch64", "arm64"))

    @property
    def width(self) -> int:
        """Doubles in a vector register."""
        return 8 if "avx512f" in self._enabled else 4 if "avx" in self._enabled else 2
