"""A class's sections on the modes that were found, and on its spectral matrices."""

from collections.abc import Iterator, Sequence
from functools import partial

from hvf.reporting.blocks import Block, Heading, Plot, first_rows
from hvf.reporting.figures import found as figures
from hvf.reporting.singular import SingularValues
from hvf.reporting.text import record_called
from hvf.results import found
from hvf.results.result import StudyResult

MOST_RECORDS = 6


def modes(result: StudyResult, name: str) -> Iterator[Block]:
    """Nothing for a class whose modes were not found by hvf."""
    listed = found.modes_of(result.classes[name])
    if not listed:
        return
    yield Heading("Modes", 3)
    yield found.modes(result, [name]).without("class")
    if len(listed[0].shape) > 1:
        caption = "The shapes, at the sensors in the study's order."
        if listed[0].imaginary:
            caption += " These are their real parts."
        if len(listed) > figures.MOST_SHAPES:
            caption += f" The first {figures.MOST_SHAPES} are shown."
        yield Plot(("found_shapes", name), caption, partial(figures.shapes, listed))
        yield from first_rows(found.shapes(result, [name]).without("class"), "in hvf export --table shapes")
    yield "The forces, the noise and the background were fitted too. They are in hvf export --table parameters."


def spectra(result: StudyResult, name: str, records: Sequence[SingularValues]) -> Iterator[Block]:
    listed = found.modes_of(result.classes[name])
    for each in [each for each in records if each.class_name == name][:MOST_RECORDS]:
        caption = (
            f"The largest singular values of the spectral matrix in {record_called(each.record, each.held_out)}, "
            f"over {each.lines} lines at a time: measured (thin), and of the best model (thick). "
            "A peak in the second shows two modes close together. The lower measured ones fall short by chance."
        )
        yield Plot(("singular", name, each.record), caption, partial(figures.singular_values, each, listed))
