"""Object code kept on disk between runs. Whatever goes wrong here only costs a compilation."""

import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 32 * 2**20
_BLOCK = 4096
_CHECKSUM = 32


def folder() -> Path:
    if chosen := os.environ.get("HVF_KERNEL_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("hvf", appauthor=False) / "kernels"


def read(key: str) -> bytes | None:
    """None if the entry is missing or damaged."""
    path = folder() / f"{key}.hvfkernel"
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM:]
    if stored[:_CHECKSUM] != _checksum(key, content):
        return None
    with suppress(OSError):
        os.utime(path)  # entries are dropped in the order of their last use
    return content


def write(key: str, content: bytes) -> None:
    directory = folder()
    draft = directory / f"draft-{uuid.uuid4().hex}.hvfkernel"
    with suppress(OSError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(_checksum(key, content) + content)
            draft.replace(directory / f"{key}.hvfkernel")
        finally:
            draft.unlink(missing_ok=True)
        if directory not in _unchecked or _unchecked[directory] > MAX_BYTES // 16:
            _trim(directory)
            _unchecked[directory] = 0
        _unchecked[directory] += len(content) + _BLOCK


_unchecked: dict[Path, int] = {}
"""Bytes written to a folder since it was measured. Listing a full one takes as long as a compilation."""


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.blake2b(key.encode() + content, digest_size=_CHECKSUM).digest()


def _trim(directory: Path) -> None:
    entries = []
    for path in directory.glob("*.hvfkernel"):
        with suppress(OSError):  # another process may be trimming too
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size + _BLOCK, path))
    room = MAX_BYTES - MAX_BYTES // 8
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)
