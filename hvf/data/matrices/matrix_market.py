"""Matrix Market files. SciPy's reader takes 1.5D+03 and 1,5 for 1.5 and 1, so the entries are read here."""

import re
from typing import Any

import numpy as np

from hvf.data.files import MAX_VALUES, DataFile, Unreadable, within
from hvf.data.fortran import block, check_count, field
from hvf.data.matrices.triangles import assemble

_BANNER = r"\s*%+ *MatrixMarket\s+matrix\s+(coordinate|array)\s+(?:real|double|integer)\s+(general|symmetric)"


def matrix(file: DataFile) -> Any:
    lines = file.lines()
    if not any(re.match(_BANNER, line[:200], re.IGNORECASE) for line in lines[:5]):
        cause = "This Matrix Market file does not hold a real matrix that is general or symmetric."
        raise Unreadable(f"{cause} Export the values of a stiffness, mass or viscous damping matrix.", 1)
    banner, _ = field(lines[:5], _BANNER, "the kind of matrix")
    return _matrix(lines, listed=banner[1].lower() == "coordinate", symmetric=banner[2].lower() == "symmetric")


def without_banner(file: DataFile) -> Any:
    """A size line and then entries. One triangle stands for both, as a structure's matrices are symmetric."""
    lines = file.lines()
    found = _matrix(lines, listed=True, symmetric=False)
    is_triangle = (found.row >= found.col).all() or (found.row <= found.col).all()
    return _matrix(lines, listed=True, symmetric=True) if is_triangle else found


def _matrix(lines: list[str], listed: bool, symmetric: bool) -> Any:
    size, line = field(lines, r"\s*(\d{1,15})\s+(\d{1,15})(?:\s+(\d{1,15}))?\s*$", "the size")
    height, width = int(size[1]), int(size[2])
    lines = ["" if text.startswith("%") else text for text in lines]
    if height != width and (listed or symmetric):
        raise Unreadable(f"The matrix is {height} x {width}, not square. Give a row and a column for each DOF.", line)
    if listed:
        count = int(size[3] or 0)
    elif symmetric:
        count = height * (height + 1) // 2
    else:
        count = height * width
    within(count, MAX_VALUES, "entries by its header", line)
    values, places = block(lines, line, len(lines), "the matrix")
    if listed:
        numbers, counts = np.unique(places, return_counts=True)
        if (counts != 3).any():
            raise Unreadable("An entry is a row, a column and a value. Correct this line.", numbers[counts != 3][0])
        if size[3] and (count or len(numbers)):
            check_count(len(numbers), count, line)
        return assemble(values[0::3] - 1, values[1::3] - 1, values[2::3], height, symmetric, summed=not symmetric)
    check_count(len(values), count, line)
    if symmetric:
        rows, columns = np.triu_indices(height)
        return assemble(rows, columns, values, height, mirror=True)
    return values.reshape(width, height).T
