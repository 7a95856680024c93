"""A solver's files. They travel with the model, so a worker needs no shared disk, and an edit mid-run does no harm."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class File:
    """``name`` is its path inside a call's folder. Its ``digest`` stands for its content in the cache key."""

    name: str
    digest: str
    executable: bool
    content: bytes = field(compare=False, repr=False)

    def is_in(self, folder: Path) -> bool:
        try:
            return (folder / self.name).read_bytes() == self.content
        except OSError:
            return False


def write(folder: Path, name: str, content: bytes, executable: bool = False) -> None:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb", opener=lambda path, flags: os.open(path, flags, 0o777 if executable else 0o666)) as file:
        file.write(content)


def unpack(files: Iterable[File], folder: Path) -> None:
    for file in files:
        write(folder, file.name, file.content, file.executable)
