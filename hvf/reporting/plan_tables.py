"""A plan in words and tables, the same in the terminal and in a notebook."""

from collections.abc import Iterator, Sequence

from hvf.planning.document import MOST_RISK, Plan, Score
from hvf.reporting.forecast_tables import warnings
from hvf.results.table import BLANK, Cell, ResultTable, number, tabled, words
from hvf.results.wording import listed

MOST_CONFUSED = 5
"""Classes in a whole confusion table that can still be read."""
SLIGHT_GAIN = 0.05
"""A test does little if it removes less than this share of the chance that the leader is wrong."""


def sentences(plan: Plan) -> list[str]:
    return _advice(plan) + [f"Warning: {line}" for line in warnings(plan)]


def _advice(plan: Plan) -> list[str]:
    name, best = next(iter(plan.candidates.items()))
    if not best.is_safe:
        return [f"No test is advised: each passes a limit with a probability over {MOST_RISK:.0%}. Offer milder ones."]
    advice = f"The best test is {_setup(name, best)}."
    leader = max(plan.classes, key=plan.classes.__getitem__)
    now, has_rivals = plan.classes[leader], len(plan.classes) > 1
    if has_rivals:
        after = f"After it, the true class would rank first with a probability of {best.right_class:.2f}"
        lines = [f"{advice} {after}, against {now:.2f} with no new test."]
        if best.right_class < now + SLIGHT_GAIN * (1 - now) + 2 * best.right_class_error:
            lines.append("None of these tests would do much to tell the classes apart.")
    else:
        lines = [f"{advice} Only {leader} stands, so the tests are ranked by what they tell of its parameters."]
    known = "the priors alone" if plan.basis == "priors" else "the data so far"
    lines.append(f"This rests on {known}, and holds if one of the classes is true.")
    return lines


def _setup(name: str, score: Score) -> str:
    amplitude = f" at {score.amplitude:g} times its input" if score.amplitude != 1 else ""
    return f"'{name}'{amplitude}" + (f", with {listed(score.added, 12)} added" if score.added else "")


def tables(plan: Plan) -> Iterator[tuple[str, ResultTable]]:
    """Each with its title."""
    labelled = [(_setup(name, score).replace("'", ""), score) for name, score in plan.candidates.items()]
    note = "Information is in nats: 0.69 settles one even choice, or halves one parameter's interval."
    yield "Candidates", _scores(plan, "Test", labelled, note)
    for name, candidate in plan.candidates.items():
        if candidate.amplitudes:
            rows = [(f"{score.amplitude:g}", score) for score in candidate.amplitudes]
            yield f"Amplitudes of {name}", _scores(plan, "Times", rows)
        if candidate.sensors:
            rows = [(score.added[0], score) for score in candidate.sensors]
            yield f"Each further sensor of {name}, added alone", _scores(plan, "Sensor", rows)
    if len(plan.classes) == 1:
        return
    names = list(plan.candidates)
    table_of = _confusion if len(plan.classes) <= MOST_CONFUSED else _mistakes
    for name in names if plan.basis == "priors" else names[:1]:
        yield f"First after {name}", table_of(plan.candidates[name])


def _scores(plan: Plan, heading: str, labelled: Sequence[tuple[str, Score]], note: str = "") -> ResultTable:
    columns = {
        "test": heading,
        "right_class": "Right class",
        "class_information": "Class information",
        "parameter_information": "Parameter information",
        "risk": "Passes a limit",
    }
    rows = (
        [
            words(label),
            _with_error(score.right_class, score.right_class_error),
            _with_error(score.class_information, score.class_information_error),
            _with_error(score.parameter_information, score.parameter_information_error),
            _risk(score),
        ]
        for label, score in labelled
    )
    table = tabled(columns, rows, note)
    return table if len(plan.classes) > 1 else table.without("right_class", "class_information")


def _risk(score: Score) -> Cell:
    if score.risk is None:
        return BLANK
    return Cell(score.risk, f"{score.risk:.2f}" if score.is_safe else f"{score.risk:.2f}, too likely")


def _with_error(value: float, error: float) -> Cell:
    return Cell(value, f"{value:.2f} ± {max(error, 0.01):.2f}")


def _confusion(score: Score) -> ResultTable:
    columns = {"true": "True class"} | {f"first {name}": name for name in score.confusion}
    rows = ([words(true), *(number(rate, ".2f") for rate in row.values())] for true, row in score.confusion.items())
    return tabled(columns, rows, "How often each class would rank first.")


def _mistakes(score: Score) -> ResultTable:
    rows = []
    for true, rates in score.confusion.items():
        other = max((name for name in rates if name != true), key=rates.__getitem__)
        mistake = [words(other), number(rates[other], ".2f")] if rates[other] else [BLANK, BLANK]
        rows.append([words(true), number(rates[true], ".2f"), *mistake])
    return tabled({"true": "True class", "right": "Itself", "other": "Its nearest rival", "wrong": "That rival"}, rows)
