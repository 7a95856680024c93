"""What every reader needs: limits, faults that name their file, text, and optional libraries."""

import importlib
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from hvf.errors import Fault, InputError, clip

MAX_BYTES = 4_000_000_000
MAX_TEXT_BYTES = 1_000_000_000
MAX_VALUES = 250_000_000
MAX_COLUMNS = 20_000
MAX_ORDER = 20_000_000

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


class Unreadable(Exception):
    """A reader's complaint, the cause and then the mend. ``reading`` adds the file."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = None if line is None else int(line)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn any failure into an InputError: libraries raise every type there is on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Unreadable as error:
        raise InputError(Fault(str(error), file=str(path), line=error.line)) from None
    except PermissionError:
        raise InputError(Fault("The file is locked. Close it elsewhere, or allow reading.", file=str(path))) from None
    except Exception as error:
        cause = clip(" ".join(str(error).split()) or type(error).__name__, 120)
        message = f"The file is damaged or cut short ({cause}). Copy or export it again."
        raise InputError(Fault(message, file=str(path))) from error


def within(count: float, limit: int, what: str, line: int | None = None) -> None:
    if count > limit:
        raise Unreadable(f"It has {count:,.0f} {what}, and the limit is {limit:,}. Save only the part you need.", line)


def check_archive(path: Path, limit: int = MAX_BYTES) -> None:
    """The zip module never gives more than a member's declared size, so the declared sizes bound the work."""
    with zipfile.ZipFile(path) as archive:
        within(sum(member.file_size for member in archive.infolist()), limit, "bytes when unpacked")


def library(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        mend = f'Run `pip install ".[{extra}]"` in the hvf checkout, or `pip install {name}`.'
        raise Unreadable(f"This format needs the library {name}, which is not installed. {mend}") from None


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # The library ranks encodings by how much like prose they read, which turns the lone µ or ° among numbers into
    # Chinese or Â°. Given a sample of one byte to rank, it takes the first of ours that decodes the whole file.
    found = from_bytes(data, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    return str(found.best() or "")


def lines_of(path: Path) -> list[str]:
    within(path.stat().st_size, MAX_TEXT_BYTES, "bytes of text")
    # CR CR LF is a CR LF that went through text mode twice, and Ctrl-Z ends files from DOS.
    text = decode(path.read_bytes()).lstrip("\ufeff").rstrip("\x1a")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        message = "The file is in no format that hvf reads, or is damaged. Export it as CSV in UTF-8."
        raise Unreadable(message, text.count("\n", 0, text.index("\0")) + 1)
    return text.split("\n")
