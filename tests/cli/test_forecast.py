"""The forecast of a stage's time, on a clock of our own."""

from types import SimpleNamespace

from hvf.cli.forecast import Forecast, of_search
from hvf.cli.progress import Display
from hvf.running.evaluator import Tally
from hvf.stages.workload import Workload


def said(forecast, first, last, each_second=100):
    lines = ((now, forecast.simulated(each_second, now)) for now in range(first, last))
    return {now: line for now, line in lines if line}


def test_a_steady_stage_is_forecast_once():
    lines = said(Forecast("select", 10_000, 0, 0.0), 1, 100)
    assert lines == {5: "Forecast: at 100 simulations a second, select takes about 95 s more."}


def test_a_short_run_gets_none_until_it_turns_out_long():
    forecast = Forecast("falsify", 2000, 0, 0.0)
    assert not said(forecast, 1, 15)
    forecast.left = 72_000
    assert list(said(forecast, 15, 100).values()) == [
        "Forecast: at 100 simulations a second, falsify takes about 12 min more."
    ]
    forecast.left *= 4
    assert "revised" in said(forecast, 100, 110)[100]


def test_the_time_spent_on_replaying_saved_work_is_not_in_the_pace():
    assert "100 simulations a second" in said(Forecast("select", 60_000, 0, 0.0), 40, 50)[44]


def test_the_classes_that_wait_are_as_hard_as_those_before_them():
    workload, tally = Workload(dict.fromkeys("abcd", 1000), print), Tally()
    assert workload.left() == 4000
    workload.start("a", Tally())
    workload.end("a", 5000)
    workload.start("b", tally)
    tally.expected, tally.evaluations, tally.done = 3000, 1200, 1000
    assert abs(workload.left() - (2000 + 2 * 4000)) < 10
    tally.evaluations = tally.done = 4000
    assert abs(workload.left() - (1000 + 2 * 5000)) < 10


def test_a_search_has_a_ceiling():
    assert of_search(10, 5.0, 1000) is None
    assert "at most 10 min more" in of_search(100, 60.0, 1000)


def test_calls_that_are_quicker_than_the_clocks_tick_give_no_pace():
    forecast = Forecast("falsify", 2000, 0, 0.0)
    assert not any(forecast.called(0.0, 1, now) for now in range(40, 50))


def test_a_search_is_not_forecast_by_the_time_of_a_stage_between_its_legs(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr("hvf.cli.progress.time", clock)
    display = Display(quiet=False)
    display.searching(1000)
    display.visited(10)
    display.searched()
    display.stage("falsify", 1, 0, 0)
    clock.monotonic = lambda: 100.0
    display.finished("model", False)
    display.visited(11)
    assert "Forecast" not in capsys.readouterr().err
