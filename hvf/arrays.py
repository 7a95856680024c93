"""The array types that cross module borders."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Values = Mapping[str, Array]
"""A batch of parameter sets: per name, an array ``[n]`` in SI units."""


def of_sets(values: Values, sets: Array | slice) -> dict[str, Array]:
    """Those rows of each array."""
    return {name: value[sets] for name, value in values.items()}
