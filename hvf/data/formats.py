"""The table of formats. A file is known by how it starts, whatever its name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hvf.data import mat
from hvf.data.files import MAX_BYTES, MAX_ORDER, Unreadable, decode, reading, within
from hvf.data.source import Group, Modes, Source
from hvf.data.text import delimited
from hvf.data.variables import Variable, groups_of, matrix_of
from hvf.errors import clip, suggest

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Format:
    """``start`` is a pattern for the first bytes. A format has named ``variables``, or ``signals``, or one ``matrix``."""

    name: str
    start: bytes
    suffix: str | None = None
    signals: Callable[[Path], list[Group]] | None = None
    variables: Callable[[Path], list[Variable]] | None = None
    matrix: Callable[[Path], Any] | None = None


FORMATS = (Format("MAT", rb"MATLAB 5", ".mat", variables=mat.variables),)
TEXT = Format("delimited text", b"", signals=delimited.groups)


def format_of(path: Path) -> Format:
    with reading(path):
        if not path.is_file():
            raise Unreadable(_absent(path))
        within(path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            head = file.read(8192)
        if not head:
            raise Unreadable("The file is empty. Copy or export it again.")
        for start in (head, decode(head).encode()):
            for known in FORMATS:
                if re.match(known.start, start, re.DOTALL):
                    return known
        by_name = (known for known in FORMATS if known.suffix == path.suffix.lower() and b"\0" in head)
        return next(by_name, TEXT)


def read(path: Path) -> Source:
    """The signals in a file."""
    known = format_of(path)
    with reading(path):
        if known.variables:
            groups = groups_of(known.variables(path))
        elif known.signals:
            groups = known.signals(path)
        else:
            assert known.matrix
            groups = groups_of([Variable.of(path.stem, known.matrix(path))])
        groups = [group for group in groups if group.signals]
        if not groups:
            raise Unreadable(
                f"This {known.name} file holds no signals or numeric arrays. Check that it is the right one."
            )
        return Source(path, known.name, groups)


def read_matrix(path: Path, variable: str | None = None) -> "csr_array":
    """A square matrix, with both triangles filled where the format stores one."""
    from scipy.sparse import csr_array

    known = format_of(path)
    with reading(path):
        if known.variables:
            stored = matrix_of(known.variables(path), variable)
        elif known.matrix is None:
            stored = read(path).table(variable)
        elif variable is None:
            stored = Variable.of(path.name, known.matrix(path)).real()
        else:
            raise Unreadable(
                f"The file holds one matrix with no name, so there is no '{clip(variable)}'. Leave it out."
            )
        if stored.ndim != 2 or stored.shape[0] != stored.shape[1] or not stored.shape[0]:
            size = " x ".join(map(str, stored.shape)) or "a scalar"
            raise Unreadable(f"The matrix is {size}, not square. Give one row and one column for each DOF.")
        within(stored.shape[0], MAX_ORDER, "rows")
        if hasattr(stored, "check_format"):
            stored.check_format()
        matrix = csr_array(stored)
        if not np.isfinite(matrix.data).all():
            raise Unreadable("The matrix has missing or infinite entries. Export it again, with both triangles.")
        return matrix


def read_modes(path: Path) -> Modes:
    """The normal modes in a universal file."""
    raise NotImplementedError


def _absent(path: Path) -> str:
    if path.exists():
        return "This is a folder or a device, not a file. Give the path of a file."
    if not path.parent.is_dir():
        return f"There is no folder '{path.parent}'. Correct the path."
    return f"There is no such file. {suggest(path.name, sorted(p.name for p in path.parent.iterdir()), 'files there')}"
