"""MATLAB files up to version 7. Those of version 7.3 are HDF5."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hvf.data.files import MAX_COLUMNS, MAX_VALUES, Unreadable, within
from hvf.data.variables import Variable


def variables(path: Path) -> list[Variable]:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        listed = whosmat(file)
        within(sum(math.prod(shape) for _, shape, kind in listed if kind != "sparse"), MAX_VALUES, "values")
        file.seek(0)
        saved = loadmat(file)
    found = [leaf for name, value in saved.items() if not name.startswith("__") for leaf in _leaves(name, value)]
    if not found and any(name.startswith("__function") for name in saved):
        raise Unreadable("The file holds only MATLAB objects, such as tables. Save plain arrays (see table2array).")
    return found


def _leaves(name: str, value: Any) -> Iterator[Variable]:
    """The numeric arrays inside a value, named as MATLAB reaches them: a.b, a(2).b, c{2}."""
    from scipy.io.matlab import MatlabFunction, MatlabOpaque

    if not hasattr(value, "dtype") or isinstance(value, MatlabOpaque | MatlabFunction):
        return
    if value.dtype.kind in "biufc":
        yield Variable.of(name, value)
    elif value.dtype.kind in "OV" and value.size <= MAX_COLUMNS:
        for number, item in enumerate(np.ravel(value, order="F"), 1):
            if value.dtype.kind == "O":
                yield from _leaves(f"{name}{{{number}}}", item)
            for field in value.dtype.names or ():
                yield from _leaves(f"{name}({number}).{field}" if value.size > 1 else f"{name}.{field}", item[field])
