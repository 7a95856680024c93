"""Names for the array types that cross module borders."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Values = Mapping[str, Array]
"""A batch of parameter sets: per name, an array ``[n]`` in SI units."""
