"""Faults in what the user gave us, each with its place and its fix."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

MOST_LISTED = 24


@dataclass(frozen=True)
class Fault:
    """One thing to fix. ``message`` gives the cause and then the fix; ``line`` counts from 1."""

    message: str
    file: str | None = None
    line: int | None = None
    key: str | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(part for part in (place, self.key, self.message) if part)


class InputError(Exception):
    """Bad usage, study or data: everything that was found wrong."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def near_miss(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name most like this one, or nothing."""
    folded = {option.casefold(): option for option in known}
    close = difflib.get_close_matches(name[:100].casefold(), folded, n=1)
    return f"Did you mean '{folded[close[0]]}'?" if close else ""


def suggest(name: str, known: Iterable[str], noun: str = "names") -> str:
    """The fix for an unknown name, as a sentence: its near miss, or else what there is."""
    options = list(dict.fromkeys(known))
    near = near_miss(name, options)
    if near:
        return near
    if not options:
        return f"There are no {noun}."
    more = ", ..." if len(options) > MOST_LISTED else ""
    return f"The {noun} are: {', '.join(options[:MOST_LISTED])}{more}."


def clip(text: str, width: int = 60) -> str:
    """The user's text, short enough to quote in a message."""
    return text if len(text) <= width else text[: width - 3] + "..."


def visible(text: str, keep: str = "") -> str:
    """The user's text with its control characters spelt out, so that none can act on a terminal or a page."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)
