"""How many simulations a stage still needs, as far as its classes can tell yet."""

import time
from collections.abc import Callable, Mapping

from hvf.running.evaluator import Tally

OVERRUN = 0.25
"""A class that has passed all that it expected is taken to need this share more."""
EVERY = 0.5
"""Seconds between two counts, each of which goes over every class."""


class Workload:
    """``usual`` has each class's simulations if nothing turns out hard. ``tell`` hears how many are left."""

    def __init__(self, usual: Mapping[str, int], tell: Callable[[int], None]) -> None:
        self._usual, self._tell = usual, tell
        self._running: dict[str, Tally] = {}
        self._ended: dict[str, int] = {}
        self._counted = time.monotonic()

    def start(self, name: str, tally: Tally) -> None:
        tally.expected = self._usual[name]
        self._running[name] = tally

    def end(self, name: str, evaluations: int) -> None:
        self._ended[name] = evaluations
        del self._running[name]

    def count(self) -> None:
        if time.monotonic() - self._counted > EVERY:
            self._counted = time.monotonic()
            self._tell(self.left())

    def left(self) -> int:
        """The classes that wait are taken to be as much harder than usual as the others, saved ones too, have been."""
        # Other threads change both. In this order, a class that ends meanwhile is not taken for one that waits.
        running = dict(self._running)
        ended = dict(self._ended)
        totals = {name: _total(tally) for name, tally in running.items()} | ended
        hardness = (1 + sum(totals.values())) / (1 + sum(self._usual[name] for name in totals))
        waiting = sum(usual for name, usual in self._usual.items() if name not in totals)
        unfinished = sum(_total(tally) - tally.done for tally in running.values())
        return int(hardness * waiting + unfinished)


def _total(tally: Tally) -> float:
    return tally.expected if tally.evaluations <= tally.expected else (1 + OVERRUN) * tally.evaluations
