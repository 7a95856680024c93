"""Progress on stderr: a bar in a terminal, and a line per stage that says what was reused."""

import threading
import time
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from hvf.cli.terminal import console, text
from hvf.stages.run import Progress
from hvf.wording import counted, duration

FORECAST_AFTER = 5.0
WORTH_A_FORECAST = 60.0


class Display(Progress):
    def __init__(self, quiet: bool) -> None:
        self._console, self._quiet, self._lock = console(stderr=True), quiet, threading.Lock()
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.fields[note]}")
        hidden = quiet or not self._console.is_terminal
        self._bars = Bars(
            *columns, TimeElapsedColumn(), console=self._console, transient=True, disable=hidden, redirect_stdout=False
        )
        self._task: TaskID | None = None

    def say(self, line: str) -> None:
        if not self._quiet:
            self._console.print(text(line, "dim"), soft_wrap=True)

    def waiting(self, folder: Path) -> None:
        self.say(f"Another run is using {folder}; waiting for it.")

    def stage(self, name: str, classes: int, expected: int, later: int) -> None:
        self._name, self._classes, self._expected, self._later = name, classes, expected, later
        self._done = self._reused = self._simulated = 0
        self._started, self._forecast_due = time.monotonic(), True
        if classes:
            self._task = self._bars.add_task(name, total=classes, note="classes")
            if not self._bars.disable:
                self._bars.start()

    def simulated(self, count: int) -> None:
        with self._lock:
            self._simulated += count
            if self._task is not None and not self._bars.disable:
                self._bars.update(self._task, note=f"classes, {self._simulated:,} simulations")
            if (
                self._forecast_due
                and self._simulated >= 4
                and (spent := time.monotonic() - self._started) > FORECAST_AFTER
            ):
                self._forecast_due = False
                self._forecast(spent / self._simulated)

    def _forecast(self, each: float) -> None:
        left = max(self._expected * (1 - self._reused / self._classes) - self._simulated, 0) * each
        if left + self._later * each > WORTH_A_FORECAST:
            later = (
                f" Stage 2 then takes about {duration(self._later * each)} for each class that stands."
                if self._later
                else ""
            )
            self.say(f"Forecast: at {each:.2g} s a simulation, {self._name} takes about {duration(left)} more.{later}")

    def finished(self, name: str, reused: bool) -> None:
        with self._lock:
            self._done, self._reused = self._done + 1, self._reused + reused
            if self._task is not None:
                self._bars.advance(self._task)
            if self._done == self._classes:
                self.close()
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
