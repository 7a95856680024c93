"""Code that removes a mean or a trend from a batch's history of one output, and filters it, in place."""

from collections.abc import Callable

from hvf.kernel.driver import without_subnormals, word
from hvf.kernel.ir import POINTER, REAL, Function, Type, Value, fma, module
from hvf.kernel.readout import SECTION_TERMS, SECTIONS
from hvf.kernel.target import Target


def treatment(lanes: int, target: Target) -> str:
    """The module of ``entry(recipe, signal)``. The signal has room for the filter's padding on both sides."""
    code = Function("entry", POINTER, POINTER, fma=target.has_fma, exported=True)
    recipe, signal = code.arguments
    vector, length, pad = Type("double", lanes), word(recipe, "length"), word(recipe, "pad")
    with without_subnormals(code, target):
        with code.loop(0, word(recipe, "bases")) as basis:
            _project_out(word(recipe, "removed", POINTER).offset(REAL, basis * length), signal, length, vector)
        with code.when(pad.test("!=", 0)):
            _mirror(signal, length, pad, vector)
            table, total = word(recipe, "sections", POINTER), length + pad * 2
            _filter(table, lambda step: signal.offset(vector, step - pad), total, vector)
            _filter(table, lambda step: signal.offset(vector, length + pad - 1 - step), total, vector)
    return module(code)


def _project_out(basis: Value, signal: Value, length: Value, vector: Type) -> None:
    code = signal.code
    along = [code.constant(vector, 0.0)]
    with code.loop(0, length, carried=along) as k:
        along[0] = fma(basis.load(REAL, k).spread(vector.lanes), signal.load(vector, k), along[0])
    with code.loop(0, length) as k:
        signal.store(fma(basis.load(REAL, k).spread(vector.lanes), -along[0], signal.load(vector, k)), k)


def _mirror(signal: Value, length: Value, pad: Value, vector: Type) -> None:
    end = signal.offset(vector, length - 1)
    with signal.code.loop(1, pad + 1) as k:
        back = k.like(0) - k
        signal.store(signal.load(vector) * 2 - signal.load(vector, k), back)
        end.store(end.load(vector) * 2 - end.load(vector, back), k)


def _filter(table: Value, place: Callable[[Value], Value], count: Value, vector: Type) -> None:
    """One pass of the transposed direct form II, over the samples at ``place(0)``, ``place(1)``, and so on."""
    gain, *terms = (table.load(REAL, k).spread(vector.lanes) for k in range(1 + SECTION_TERMS * SECTIONS))
    sections = [terms[k : k + SECTION_TERMS] for k in range(0, len(terms), SECTION_TERMS)]
    first = place(count.like(0)).load(vector)
    states = [steady * first for section in sections for steady in section[3:]]
    with table.code.loop(0, count, carried=states) as step:
        x = place(step).load(vector) * gain
        for s, (b1, a1, a2, _, _) in enumerate(sections):
            y = x + states[2 * s]
            states[2 * s] = fma(-a1, y, fma(b1, x, states[2 * s + 1]))
            states[2 * s + 1] = fma(-a2, y, x)
            x = y
        place(step).store(x)
