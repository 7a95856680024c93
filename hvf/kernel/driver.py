"""The loops over batches of lanes and over nodes. They are the same for every system, and so are compiled once."""

from collections.abc import Iterator
from contextlib import contextmanager

from hvf.kernel.clock import field
from hvf.kernel.ir import POINTER, REAL, SHORT, WHOLE, Function, Type, Value, fma, module
from hvf.kernel.layout import LINKS, RECIPE, SETS_SLOT
from hvf.kernel.target import Target

_FLUSH_SUBNORMALS = 0x8040  # x86's flush-to-zero and denormals-are-zero bits


def word(recipe: Value, name: str, kind: Type = WHOLE) -> Value:
    return recipe.load(kind, RECIPE.index(name))


class _Entry:
    """A function of ``(scratch, links, plan, recipes, parameters, sets, results, history, *more)``.

    ``parameters`` is ``[sets, d]``, and ``results`` holds one block ``[sets, samples]`` per output.
    """

    def __init__(self, lanes: int, target: Target, *more: Type) -> None:
        self.code = Function("entry", *[POINTER] * 5, WHOLE, POINTER, POINTER, *more, fma=target.has_fma, exported=True)
        self.scratch, self.links, self.plan, self.recipes = self.code.arguments[:4]
        self.parameters, self.sets, self.results, self.history, *self.more = self.code.arguments[4:]
        self.lanes, self.vector = lanes, Type("double", lanes)
        self.rows = self.scratch.offset(self.vector, SETS_SLOT)
        self.parameter_slots = self.rows.offset(self.vector, 1)
        self.output_slots = self.parameter_slots.offset(self.vector, self.count("parameters"))
        self.state_slots = self.output_slots.offset(self.vector, self.count("outputs"))

    def count(self, name: str) -> Value:
        return self.links.load(WHOLE, LINKS.index(name))

    def run(self, name: str, node: Value, first_step: Value, stop_step: Value) -> None:
        phase = self.links.load(POINTER, LINKS.index(name))
        self.code.call(phase, self.scratch, self.links, self.plan, node, first_step, stop_step)

    def take(self, first: Value) -> None:
        """Put the sets from ``first`` on into the lanes.

        Lanes beyond the last set repeat it, and so write the same results to the same place.
        """
        count = self.count("parameters")
        with self.code.loop(0, self.lanes) as lane:
            row = (first + lane).at_most(self.sets - 1)
            self.rows.store(row, lane)
            with self.code.loop(0, count) as column:
                value = self.parameters.load(REAL, row * count + column)
                self.parameter_slots.store(value, column * self.lanes + lane)

    def recipe(self, output: Value) -> Value:
        return self.recipes.offset(WHOLE, output * len(RECIPE))

    def due(self, node: Value) -> tuple[Value, Value]:
        """The range of the samples that fall on a node."""
        due = field(self.plan, "due")
        return due.load(WHOLE, node), due.load(WHOLE, node + 1)

    def sample(self, index: Value) -> tuple[Value, Value]:
        """Which output, and which of its samples."""
        pair = field(self.plan, "samples").offset(SHORT, index * 2)
        return pair.load(SHORT), pair.load(SHORT, 1)

    def places(self, recipe: Value, width: Value) -> list[Value]:
        """Where each lane's row of an output lies among the results."""
        block = self.results.offset(REAL, word(recipe, "place") * self.sets)
        return [block.offset(REAL, self.rows.load(WHOLE, lane) * width) for lane in range(self.lanes)]


def driver(lanes: int, target: Target) -> str:
    """The module of an `_Entry` with ``more`` = ``(treat, nodes, *portion)``, which simulates.

    A `Portion` that starts midway goes on from what the one before it left in the scratch memory and the history.
    """
    entry = _Entry(lanes, target, POINTER, *[WHOLE] * 7)
    code, vector = entry.code, entry.vector
    treat, nodes, first_set, stop_set, first_node, stop_node, first_step, stop_step = entry.more
    with without_subnormals(code, target), code.loop(first_set, stop_set, lanes) as first:
        entry.take(first)
        with code.when((first_node + first_step).test("==", 0)):
            entry.run("begin", first_node, first_step, stop_step)
        with code.loop(first_node, stop_node) as node:
            start, stop = entry.due(node)
            stop = first_step.test("==", 0).select(stop, start)
            with code.when(start.test("<", stop)):
                entry.run("observe", node, first_step, stop_step)
            with code.loop(start, stop) as index:
                output, sample = entry.sample(index)
                place = word(entry.recipe(output), "start") + sample
                entry.history.store(entry.output_slots.load(vector, output), place)
            with code.when(_any_left(entry)):
                entry.run("advance", node, first_step, stop_step)
        with code.when(stop_node.test("==", nodes)), code.loop(0, entry.count("outputs")) as output:
            _finish(entry, entry.recipe(output), treat)
    return module(code)


def _any_left(entry: _Entry) -> Value:
    """Whether any state of any lane is still a number. Sets that blow up are retried together, at very fine steps."""
    code, count = entry.code, entry.count("states")

    def numbers(index: Value | int) -> Value:
        state = entry.state_slots.load(entry.vector, index)
        return code.assign(Type(f"i{entry.lanes}"), f"bitcast {state.test('==', state)} to i{entry.lanes}")

    found = [numbers(0)]
    with code.loop(1, found[0].test("==", 0).select(count, 1), carried=found) as index:
        found[0] = found[0] | numbers(index)
    return found[0].test("!=", 0)


def _finish(entry: _Entry, recipe: Value, treat: Value) -> None:
    code, vector = entry.code, entry.vector
    signal = entry.history.offset(vector, word(recipe, "start"))
    picks, count = word(recipe, "picks", POINTER), word(recipe, "count")
    with code.when((word(recipe, "bases") | word(recipe, "pad")).test("!=", 0)):
        code.call(treat, recipe, signal)
    with code.when(word(recipe, "target").test("==", 0)):
        places = entry.places(recipe, count)
        with code.loop(0, count) as k:
            values = signal.offset(vector, picks.load(SHORT, k))
            for lane, place in enumerate(places):
                place.store(values.load(REAL, lane), k)
    with code.when(word(recipe, "target").test("!=", 0)):
        target, total = word(recipe, "target", POINTER), [code.constant(vector, 0.0)]
        with code.loop(0, count, carried=total) as k:
            error = signal.load(vector, picks.load(SHORT, k)) - target.load(REAL, k).spread(entry.lanes)
            total[0] = fma(error, error, total[0])
        rms = (total[0] / count.convert("sitofp", "double").spread(entry.lanes)).intrinsic("sqrt")
        for lane, place in enumerate(entry.places(recipe, count.like(1))):
            place.store(code.assign(REAL, f"extractelement {rms}, i32 {lane}"))


def reverse_driver(lanes: int, target: Target) -> str:
    """The module of an `_Entry` with ``more`` = ``(nodes, first_set, stop_set, slopes)``, which finds gradients.

    The ``results`` are given: they are some quantity's slopes in the outputs. Its ``slopes[sets, d]`` in the parameters
    are written. On the way out the ``history`` takes the states before every step, and on the way back it returns them.
    """
    entry = _Entry(lanes, target, WHOLE, WHOLE, WHOLE, POINTER)
    code, vector = entry.code, entry.vector
    nodes, first_set, stop_set, slopes = entry.more
    zero, states, counts = nodes.like(0), entry.count("states"), field(entry.plan, "counts")
    with without_subnormals(code, target), code.loop(first_set, stop_set, lanes) as first:
        entry.take(first)
        entry.run("begin", zero, zero, zero)
        taped = [zero]
        with code.loop(0, nodes, carried=taped) as node:
            with code.loop(0, counts.load(WHOLE, node)) as step:
                code.copy(vector, entry.state_slots, entry.history.offset(vector, (taped[0] + step) * states), states)
                entry.run("advance", node, step, step + 1)
            taped[0] = taped[0] + counts.load(WHOLE, node)
        with code.loop(0, nodes, carried=taped) as behind:
            node = nodes - 1 - behind
            count = counts.load(WHOLE, node)
            taped[0] = taped[0] - count
            with code.loop(0, count) as undone:
                step = count - 1 - undone
                code.copy(vector, entry.history.offset(vector, (taped[0] + step) * states), entry.state_slots, states)
                entry.run("retreat", node, step, step + 1)
            _sense(entry, node)
        entry.run("conclude", zero, zero, zero)
        width = entry.count("parameters")
        with code.loop(0, lanes) as lane, code.loop(0, width) as column:
            slope = entry.parameter_slots.load(REAL, column * lanes + lane)
            slopes.store(slope, entry.rows.load(WHOLE, lane) * width + column)
    return module(code)


def _sense(entry: _Entry, node: Value) -> None:
    """With the slopes in this node's samples in the outputs' slots."""
    code, vector = entry.code, entry.vector
    start, stop = entry.due(node)
    with code.when(start.test("<", stop)):
        code.clear(vector, entry.output_slots, entry.count("outputs"))
        with code.loop(start, stop) as index:
            output, sample = entry.sample(index)
            recipe, slot = entry.recipe(output), entry.output_slots.offset(vector, output)
            for lane, place in enumerate(entry.places(recipe, word(recipe, "length"))):
                slot.store(slot.load(REAL, lane) + place.load(REAL, sample), lane)
        entry.run("sense", node, node, node)


@contextmanager
def without_subnormals(code: Function, target: Target) -> Iterator[None]:
    """On x86, a response that has decayed to subnormal numbers can be a hundred times slower to compute."""
    if not target.is_x86:
        yield
        return
    code.declarations.update(f"declare void @llvm.x86.sse.{name}(ptr)" for name in ("stmxcsr", "ldmxcsr"))
    saved, flushing = (code.assign(POINTER, "alloca i64") for _ in range(2))
    code.write(f"call void @llvm.x86.sse.stmxcsr({saved})")
    flushing.store(saved.load(SHORT) | _FLUSH_SUBNORMALS)
    code.write(f"call void @llvm.x86.sse.ldmxcsr({flushing})")
    yield
    code.write(f"call void @llvm.x86.sse.ldmxcsr({saved})")
