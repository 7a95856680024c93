"""A class's sections on its cyclic tests and its modes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from hvf.reporting import vibration
from hvf.reporting.blocks import Block, Heading, Plot, first_rows
from hvf.reporting.cyclic import tables
from hvf.reporting.exhibits import CalibratedModes, CyclicTest
from hvf.reporting.figures import cyclic as cyclic_figures
from hvf.reporting.figures import vibration as vibration_figures
from hvf.reporting.text import record_called
from hvf.results.result import StudyResult

MOST_DRAWN = 4
"""Tests of a class that get figures. Held-out ones go first."""
_IN_THE_HEADING = ("class", "record", "output", "input_unit", "output_unit", "energy_unit")


def cyclic_tests(tests: Sequence[CyclicTest], with_cycles: bool) -> Iterator[Block]:
    if not tests:
        return
    yield Heading("Loops, strength and energy", 3)
    summary = tables.summary(tests).without("class")
    if len({test.output for test in tests}) == 1:
        summary = summary.without("output")
    yield from first_rows(summary, "in hvf export --table cyclic")
    drawn = sorted(sorted(range(len(tests)), key=lambda k: not tests[k].held_out)[:MOST_DRAWN])
    if len(drawn) < len(tests):
        yield f"The figures show {len(drawn)} of the {len(tests)} tests."
    for k in drawn:
        yield from _one_test(tests[k], with_cycles)


def _one_test(test: CyclicTest, with_cycles: bool) -> Iterator[Block]:
    name = (test.class_name, test.record, test.input)
    place = f"'{test.output}' under '{test.input}' in {record_called(test.record, test.held_out)}"
    caption = f"Loops of {place}."
    if len(test.edges) > 2:
        caption += " The small panels follow the order of loading, each to its own scale."
    yield Plot(("loops", *name), caption, partial(cyclic_figures.loops, test))
    caption = (
        "The backbone joins the tips at which each amplitude is first reached. Energy is the area of the loops: "
        "it is what the specimen dissipated if these two signals are a force and the displacement that it acts through."
    )
    yield Plot(("energy", *name), caption, partial(cyclic_figures.backbone_and_energy, test))
    if with_cycles:
        table = tables.cycles([test]).without(*_IN_THE_HEADING, "cumulative_q05")
        scales = ((test.input, test.input_scale), (test.output, test.output_scale), ("energy", test.energy_scale))
        units = ", ".join(f"{what} in {scale.unit}" for what, scale in scales if scale.unit)
        table = replace(table, note=f"The cycles of {place}{', with ' if units else ''}{units}.")
        yield from first_rows(table, "in hvf export --table cycles")


def rival_loops(tests: Sequence[CyclicTest], result: StudyResult) -> Iterator[Block]:
    if tests:
        caption = f"The loops of the same models in record '{tests[0].record}'."
        yield Plot(("fallen_loops",), caption, partial(cyclic_figures.rivals, tests, result.classes))


def modes(found: Sequence[CalibratedModes]) -> Iterator[Block]:
    if not found:
        return
    yield Heading("Periods, damping and mode shapes", 3)
    yield from first_rows(vibration.periods(found).without("class", "frequency_q05"), "in hvf export --table modes")
    first = found[0]
    if len(first.dofs) > 1:
        caption = f"The lowest mode shapes{f' in record {first.record!r}' if first.record else ''}."
        caption += " The largest entry of each is 1, and hvf export --table shapes has their numbers."
        yield Plot(("shapes", first.class_name), caption, partial(vibration_figures.shapes, first))
