"""Which signal or group a study means by ``column`` and ``variable``. A choice that fits two is refused."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hvf.data.contents import Group, Signal
from hvf.data.files import Unreadable
from hvf.data.headings import read_heading, split_brackets
from hvf.errors import clip, suggest


@dataclass(frozen=True)
class _Place:
    """A signal in its group. With no ``index`` it is a variable, which answers to its own name."""

    group: Group
    index: int | None

    @property
    def names(self) -> tuple[str, ...]:
        if self.index is None:
            return (self.group.name,)
        name = self.group.signals[self.index].name
        return name, f"{self.group.name}/{name}"

    def __str__(self) -> str:
        return self.group.name if self.index is None else f"column {self.index + 1}{_inside(self.group)}"


@dataclass(frozen=True)
class Located:
    group: Group
    signal: Signal


def choose(name: str, names: Sequence[str], noun: str) -> int:
    found = _matches(name, [(known,) for known in names])
    if len(found) > 1:
        raise Unreadable(f"'{clip(name)}' fits more than one of the {noun}: {_listed([names[i] for i in found])}.")
    if not found:
        raise Unreadable(f"There is no variable '{clip(name)}'. {suggest(name, names, noun)}")
    return found[0]


def group_named(groups: Sequence[Group], name: str | None) -> Group:
    """The only group, if there is no name."""
    return _group(groups, name).checked()


def located(groups: Sequence[Group], selector: str | int | None, variable: str | None) -> Located:
    if variable is not None:
        groups = [_group(groups, variable)]
    if isinstance(selector, str):
        return _named(groups, selector)
    return _numbered(_group(groups, None), selector)


def _group(groups: Sequence[Group], name: str | None) -> Group:
    names = [group.name for group in groups]
    if name is None and len(groups) > 1:
        cause = f"The file has {len(groups)} variables, sheets, groups or members."
        raise Unreadable(f"{cause} Name one of them with `variable`: {_listed(names)}.")
    if name is None:
        return groups[0]
    if names == [""]:
        raise Unreadable(f"The file has no variables or sheets, so there is no '{clip(name)}'. Leave it out.")
    return groups[choose(name, names, "variables")]


def _folded(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold().replace("[", "(").replace("]", ")")
    return "".join(plain.split())


def _matches(wanted: str, aliases: Sequence[tuple[str, ...]]) -> list[int]:
    """Exact matches, or else ever looser ones. A unit in ``wanted`` is never ignored: x (mm) is not x (m)."""
    loose = _folded(wanted).lstrip("/")
    tests: list[Callable[[str], bool]] = [
        lambda name: name == wanted,
        lambda name: split_brackets(name)[0] == wanted,
        lambda name: loose in (_folded(name), _folded(split_brackets(name)[0])),
        lambda name: name.replace(".", "/") == wanted.replace(".", "/").lstrip("/"),
        lambda name: read_heading(name).stem == wanted,
        lambda name: _folded(read_heading(name).stem) == loose,
    ]
    for test in tests:
        found = [index for index, names in enumerate(aliases) if any(map(test, names))]
        if found:
            return found
    return []


def _named(groups: Sequence[Group], name: str) -> Located:
    places = [_Place(group, None) for group in groups if group.shape is not None]
    places += [_Place(group, i) for group in groups if group.shape is None for i in range(len(group.signals))]
    found = [places[index] for index in _matches(name, [place.names for place in places])]
    if len(found) > 1:
        fix = "Give the exact name, or the number" + (" and `variable`." if len(groups) > 1 else ".")
        raise Unreadable(f"'{clip(name)}' fits more than one signal: {', '.join(map(str, found[:6]))}. {fix}")
    if found:
        place = found[0]
        if place.index is None:
            return _numbered(place.group, None)
        return Located(place.group, place.group.signals[place.index])
    indexed = re.fullmatch(r"(.+)\[([0-9]{1,9})\]", name)
    if indexed:
        return _numbered(_group(groups, indexed[1]), int(indexed[2]))
    if re.fullmatch(r"[0-9]{1,9}", name):
        return _numbered(_group(groups, None), int(name))
    if any(group.unwrapped and group.unwrapped.name == name for group in groups):
        group = _group(groups, None)
        return Located(group, group.unwrapped) if group.unwrapped else _numbered(group, None)
    raise _not_found(groups, name, [place.names[0] for place in places])


def _not_found(groups: Sequence[Group], name: str, known: list[str]) -> Unreadable:
    faulty = [group for group in groups if group.fault]
    if not known and faulty:
        faulty[0].checked()
    if all(re.fullmatch(r"column \d+", known_name) for known_name in known):
        fix = f"No row of names fits the {len(known)} columns, so give a number from 1."
    else:
        fix = suggest(name, known, "signals")
    if faulty:
        fix += f" Not read: {_listed([group.name for group in faulty])}. `hvf inspect` says why."
    return Unreadable(f"There is no signal '{clip(name)}'. {fix}")


def _numbered(group: Group, number: int | None) -> Located:
    if number is None and group.wrapped_only and group.unwrapped:
        return Located(group, group.unwrapped)
    count = len(group.checked().signals)
    if number is not None:
        if not 1 <= number <= count:
            raise Unreadable(f"There is no column {number}{_inside(group)}. Give a number from 1 to {count}.")
        return Located(group, group.signals[number - 1])
    signals = [signal for signal in group.signals if signal.numeric] or group.signals
    if len(signals) == 1:
        return Located(group, signals[0])
    if group.shape is not None:
        fix = f"Give `variable: {group.name}`, and a `column` from 1 to {count}."
    else:
        fix = f"Choose one with `column`: {_listed([signal.name for signal in signals])}."
    if group.unwrapped:
        fix += f" If they are one series, wrapped several to a line, give `column: {group.unwrapped.name}`."
    raise Unreadable(f"There are {len(signals)} signals{_inside(group)}. {fix}")


def _listed(names: Sequence[str]) -> str:
    return clip(", ".join(names), 200)


def _inside(group: Group) -> str:
    return f" in '{clip(group.name)}'" if group.name else ""
