"""How long a stage will take: said once a run may pass a minute, and again whenever that has changed much."""

from collections import deque
from statistics import fmean
from typing import NamedTuple

from hvf.results.wording import duration

FORECAST_AFTER = 3.0
"""Seconds of work that the pace is judged by."""
FIRST_CALLS, LAST_CALLS = 4, 200
"""A solver's pace is judged by at least the first number of calls, and at most the second."""
WORTH_A_FORECAST = 30.0
"""Seconds for the whole run. One that may be twice as long as it seems may then pass a minute."""
CHANGED = 1.5
"""A forecast is revised when the stage's whole time has moved by this factor, and by a quarter of a minute."""
CHEAP_ROUTE, WORTH_A_BUDGET = 500, 600.0
"""This budget is suggested where stage 2 would take so many seconds for a class."""


class _Mark(NamedTuple):
    """So many had been ``simulated`` by this ``time``."""

    time: float
    simulated: int


class Forecast:
    """Of one stage, which has ``left`` simulations to go, with ``later`` for each class in the next.

    Times are seconds since the run began. Without simulations to expect, it says nothing.
    """

    def __init__(self, name: str, left: int, later: int, began: float) -> None:
        self.left = left
        self._name, self._later, self._began = name, later, began
        self._silent = not left
        self._simulated = 0
        self._marks: deque[_Mark] = deque()
        self._calls: deque[float] = deque(maxlen=LAST_CALLS)
        self._told: float | None = None

    def simulated(self, count: int, now: float) -> str | None:
        """The pace is that since a mark not long ago, as compiling or replaying saved work will not be repeated."""
        self._simulated += count
        self.left -= count
        self._marks.append(_Mark(now, self._simulated))
        recent = max(FORECAST_AFTER, (now - self._began) / 2)
        while len(self._marks) > 2 and now - self._marks[1].time > recent:
            self._marks.popleft()
        since, before = self._marks[0]
        if self._calls or now - since <= FORECAST_AFTER or self._simulated - before < FIRST_CALLS:
            return None
        return self._line((now - since) / (self._simulated - before), 1, now)

    def called(self, each: float, width: int, now: float) -> str | None:
        """A solver took so many seconds for each set of a call, and ``width`` calls run at once."""
        self._calls.append(each)
        spent = now - self._began
        if spent <= FORECAST_AFTER or (len(self._calls) < FIRST_CALLS and spent < WORTH_A_FORECAST):
            return None
        # The first calls also start the workers, so the later half tells more.
        later_half = list(self._calls)[len(self._calls) // 2 :]
        return self._line(fmean(later_half), width, now)

    def _line(self, each: float, width: int, now: float) -> str | None:
        if self._silent or not each:  # calls can be quicker than the clock's tick
            return None
        more = max(self.left, 0) * each / width
        later = self._later * each / width
        whole = now - self._began + more
        if now + more + later < WORTH_A_FORECAST or not self._is_news(whole):
            return None
        pace = f"{each:.3g} s a simulation" if each >= 0.1 else f"{1 / each:,.0f} simulations a second"
        pace += f", {width} at a time" if width > 1 else ""
        line = f"Forecast{'' if self._told is None else ', revised'}: at {pace}, "
        line += f"{self._name} takes about {duration(more)} more."
        if later and self._told is None:
            line += f" Stage 2 then takes about {duration(later)} for each class that stands."
            if self._later > CHEAP_ROUTE and later > WORTH_A_BUDGET:
                cheaper = duration(CHEAP_ROUTE * each / width)
                line += f" With `select: {{budget: {CHEAP_ROUTE}}}` that would be {cheaper}."
        self._told = whole
        return line

    def _is_news(self, whole: float) -> bool:
        if self._told is None:
            return True
        shorter, longer = sorted((whole, self._told))
        return longer > CHANGED * shorter and longer - shorter > WORTH_A_FORECAST / 2


def of_search(visited: int, seconds: float, room: int) -> str | None:
    """A search ends when it finds no more, so only its ceiling is known. It has ``room`` for so many more classes."""
    if seconds < WORTH_A_FORECAST or not visited:
        return None
    each = seconds / visited
    return f"Forecast: at {each:.3g} s a class, the search takes at most {duration(each * room)} more."
