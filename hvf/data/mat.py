"""MATLAB files up to version 7, by SciPy. Those of version 7.3 are HDF5.

SciPy's compiled reader crashes the process on a damaged tag, so the tags of a variable are checked before it sees them.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hvf.data.files import MAX_COLUMNS, MAX_VALUES, DataFile, Unreadable, within
from hvf.data.variables import Variable

_HEADER = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _CHAR, _SPARSE, _NUMERIC = 1, 2, 4, 5, range(6, 16)
_COMPLEX_FLAG = 0x800
_MAX_INFLATED = 8 * MAX_VALUES


def variables(file: DataFile) -> list[Variable]:
    """Arrays are loaded when they are used. Structs and cells are opened now, for the names inside."""
    data = memoryview(file.read())
    header, order = bytes(data[:_HEADER]), "<" if data[126:128] == b"IM" else ">"
    found: list[Variable] = []
    for kind, body in _elements(data[_HEADER:], order, padded=False):
        start = zlib.decompressobj().decompress(body[:8192], 2048)[8:] if kind == _COMPRESSED else body
        parts = _elements(memoryview(start), order)
        category = struct.unpack_from(order + "I", next(parts)[1])[0] & 0xFF
        if category not in (_CELL, _STRUCT, _SPARSE, *_NUMERIC):
            continue
        shape, name = _shape(next(parts)[1], order), bytes(next(parts)[1]).decode("latin-1")  # SciPy's key
        load = partial(_load, header, order, kind, body, name)
        if category in (_CELL, _STRUCT):
            found += _leaves(name, load())
        elif name:
            found.append(Variable(name, shape, load))
    if not found:
        raise Unreadable("The file has no numeric arrays. Save tables and other objects as arrays (see table2array).")
    return found


def version_4(file: DataFile) -> list[Variable]:
    from scipy.io import loadmat

    # From memory, a damaged size cannot make SciPy ask for more bytes than there are.
    saved = loadmat(io.BytesIO(file.read()))
    return [leaf for name, value in saved.items() for leaf in _leaves(name, value)]


def _load(header: bytes, order: str, kind: int, body: memoryview, name: str) -> Any:
    from scipy.io import loadmat

    if kind == _COMPRESSED:
        size = struct.unpack(order + "II", zlib.decompressobj().decompress(body[:8192], 8))[1]
        within(size, _MAX_INFLATED, f"bytes in '{name}' when unpacked")
        inflater = zlib.decompressobj()
        body = memoryview(inflater.decompress(body, size + 16))[8:]
        if len(body) < size or inflater.unconsumed_tail:
            raise ValueError(f"'{name}' is not the size that it states")
    _check(body, order)
    return loadmat(io.BytesIO(b"".join([header, struct.pack(order + "II", _MATRIX, len(body)), body])))[name]


def _elements(data: memoryview, order: str, padded: bool = True) -> Iterator[tuple[int, memoryview]]:
    """The type and the bytes of each tagged element."""
    place = 0
    while place < len(data):
        kind, size = struct.unpack_from(order + "II", data, place)
        if kind >> 16:  # Up to four bytes share the tag's eight.
            yield kind & 0xFFFF, data[place + 4 : place + 4 + min(kind >> 16, 4)]
            place += 8
        elif place + 8 + size > len(data):
            raise ValueError("a variable runs past the end")
        else:
            yield kind, data[place + 8 : place + 8 + size]
            place += 8 + size + (-size % 8 if padded else 0)


def _shape(sides: memoryview, order: str) -> tuple[int, ...]:
    return tuple(np.frombuffer(sides, order + "u4").tolist())


def _check(body: memoryview, order: str) -> None:
    parts = list(_elements(body, order))
    if not parts:
        return
    flags = struct.unpack_from(order + "I", parts[0][1])[0]
    category, plain = flags & 0xFF, sum(kind in _PLAIN_TYPES for kind, _ in parts)
    nested = [inner for kind, inner in parts if kind == _MATRIX]
    sound = len(parts[0][1]) == 8 and plain + len(nested) == len(parts)
    if category in (_CHAR, _SPARSE, *_NUMERIC):
        sound &= len(parts) == plain == (6 if category == _SPARSE else 4) + bool(flags & _COMPLEX_FLAG)
        sound &= len(_shape(parts[1][1], order)) > 1
    if category in (_CELL, _STRUCT, _CHAR):
        sound &= math.prod(_shape(parts[1][1], order)) <= max(len(body), MAX_COLUMNS)
    if not sound:
        raise ValueError("a variable has a broken tag")
    for inner in nested:
        _check(inner, order)


def _leaves(name: str, value: Any) -> Iterator[Variable]:
    """The numeric arrays inside a value, named as MATLAB reaches them: a.b, a(2).b, c{2}."""
    from scipy.io.matlab import MatlabFunction, MatlabOpaque
    from scipy.sparse import issparse

    is_array = isinstance(value, np.ndarray | np.generic) or issparse(value)
    if not is_array or isinstance(value, MatlabOpaque | MatlabFunction):
        return
    if value.dtype.kind in "biufc":
        yield Variable.of(name, value)
    elif value.dtype.kind in "OV" and value.size <= MAX_COLUMNS:
        for number, item in enumerate(np.ravel(value, order="F"), 1):
            if value.dtype.kind == "O":
                yield from _leaves(f"{name}{{{number}}}", item)
            for field in value.dtype.names or ():
                yield from _leaves(f"{name}({number}).{field}" if value.size > 1 else f"{name}.{field}", item[field])
