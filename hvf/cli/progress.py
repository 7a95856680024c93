"""Progress on stderr: a bar in a terminal, and a line per stage that says what was reused."""

import threading
import time
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from hvf.cli.forecast import Forecast, of_search
from hvf.cli.terminal import console, text
from hvf.results.wording import counted, duration
from hvf.running.calls import Overdue
from hvf.stages.pipeline import STAGES
from hvf.stages.run import Progress
from hvf.storage.quota import VARIABLE, Dropped, size_text

MOST_OVERDUE = 8
"""Lines on slow calls in one stage. A solver whose times vary widely must not fill the screen."""
MOST_FAILURES = 3
"""Different failures that are told at once. The result has them all."""


class Display(Progress):
    def __init__(self, quiet: bool) -> None:
        self._console = console(stderr=True)
        self._quiet = quiet
        self._lock = threading.Lock()
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.fields[note]}")
        hidden = quiet or not self._console.is_terminal
        self._bars = Bars(
            *columns, TimeElapsedColumn(), console=self._console, transient=True, disable=hidden, redirect_stdout=False
        )
        self._task: TaskID | None = None
        self._told: set[str] = set()
        self._told_full = False
        self._visited = self._visited_before = self._most_visits = 0
        self._run_started = time.monotonic()
        self.stage("", 0, 0, 0)

    def say(self, line: str | None) -> None:
        if line and not self._quiet:
            self._console.print(text(line, "dim"), soft_wrap=True)

    def waiting(self, folder: Path) -> None:
        self.say(f"Another run is using {folder}; waiting for it.")

    def stage(self, name: str, classes: int, expected: int, later: int) -> None:
        self._name, self._classes, self._started = name, classes, time.monotonic()
        self._done = self._reused = self._simulated = self._overdue = 0
        self._forecast = Forecast(name, expected, later, self._now)
        if classes:
            self._show_bar(classes)

    def _show_bar(self, total: int | None) -> None:
        self._task = self._bars.add_task(self._name, total=total, note="classes")
        if not self._bars.disable:
            self._bars.start()

    @property
    def _now(self) -> float:
        return time.monotonic() - self._run_started

    def revised(self, left: int) -> None:
        with self._lock:
            self._forecast.left = left

    def searching(self, most: int) -> None:
        self.stage("search", 0, 0, 0)
        self._visited_before, self._most_visits = self._visited, most
        self._show_bar(None)

    def visited(self, count: int) -> None:
        self._visited = count
        if self._task is not None:
            self._bars.update(self._task, completed=count)
        if not self._most_visits:
            return
        in_this_leg = max(count - self._visited_before, 0)
        room = max(self._most_visits - count, 0)
        line = of_search(in_this_leg, time.monotonic() - self._started, room)
        if line:
            self._most_visits = 0  # once in a leg is enough
            self.say(line)

    def searched(self) -> None:
        self._most_visits = 0  # visits between the legs would be timed by another stage's clock
        self.close()
        self.say(
            f"search: {counted(self._visited, 'class')} visited, "
            f"{counted(self._simulated, 'new simulation')}, {duration(time.monotonic() - self._started)}"
        )

    def simulated(self, count: int) -> None:
        with self._lock:
            self._simulated += count
            if self._task is not None and not self._bars.disable:
                self._bars.update(self._task, note=f"classes, {self._simulated:,} simulations")
            self.say(self._forecast.simulated(count, self._now))

    def called(self, count: int, seconds: float | None, width: int) -> None:
        with self._lock:
            if seconds is None:
                self._forecast.left -= count
            else:
                self.say(self._forecast.called(seconds / count, width, self._now))

    def overdue(self, name: str, call: Overdue) -> None:
        with self._lock:
            self._overdue += 1
            if self._overdue > MOST_OVERDUE:
                return
        values = ", ".join(f"{parameter} = {value:.6g}" for parameter, value in call.parameters.items())
        line = f"{name}: a call has run for {duration(call.seconds)}"
        line += ", and none has ended yet." if call.usually is None else f", where most take {call.usually:.2g} s."
        if values:
            line += f" It has {values}." if call.count == 1 else f" The first of its {call.count} sets has {values}."
        line += " If it hangs, press Ctrl-C and give the model a `timeout`: finished calls are kept."
        self._console.print(text(line, "yellow"), soft_wrap=True)

    def dropped(self, dropped: Dropped) -> None:
        line = f"The cache was over its limit of {size_text(dropped.limit)}. "
        line += f"Dropped the {size_text(dropped.all)} used least recently"
        line += f", with {size_text(dropped.calls)} of saved solver calls." if dropped.calls else "."
        self._console.print(text(f"{line} To keep more, raise {VARIABLE}.", "yellow"), soft_wrap=True)

    def cache_full(self, limit: int) -> None:
        with self._lock:
            if not self._told_full:
                self._told_full = True
                line = f"This run has filled the cache's {size_text(limit)}, so it now saves only slow calls."
                self.say(f"{line} To keep more, raise {VARIABLE}.")

    def failed(self, name: str, message: str) -> None:
        """At once, so that nobody waits for the other classes to learn that a solver is broken."""
        with self._lock:
            if self._classes > 1 and message not in self._told and len(self._told) < MOST_FAILURES:
                self._told.add(message)
                self._console.print(text(f"{name} failed. {message}", "red", lines=True), soft_wrap=True)

    def finished(self, name: str, reused: bool) -> None:
        with self._lock:
            self._done += 1
            self._reused += reused
            if self._task is not None:
                self._bars.advance(self._task)
            if self._done < self._classes:
                return
            self._forecast = Forecast(self._name, 0, 0, self._now)
            self.close()
            if self._name in STAGES or self._simulated:  # a step between the stages that did nothing is not news
                self.say(
                    f"{self._name}: {counted(self._classes, 'class')}, {self._reused} reused, "
                    f"{counted(self._simulated, 'new simulation')}, {duration(time.monotonic() - self._started)}"
                )

    def close(self) -> None:
        if self._task is not None:
            self._bars.remove_task(self._task)
            self._task = None
            if not self._bars.disable:
                self._bars.stop()
