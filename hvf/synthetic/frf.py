"""A record of FRFs with stand-ins for what it has yet to get, and the columns that it will look for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from hvf.arrays import Array, Values
from hvf.likelihood.channel import Channel
from hvf.likelihood.noise import as_complex, as_parts
from hvf.prediction.request import refusal
from hvf.study.conditioning import frequency
from hvf.study.context import Context, Refused
from hvf.study.frf_values import ANGLES, frequency_step
from hvf.study.nodes import Faults, Node
from hvf.study.records.frf import lines_to_come
from hvf.synthetic.draft import Request, node_of

COHERENCE = 0.99
"""What a noise that follows the coherence is drawn at."""
AVERAGES = 5
"""The hits that a written coherence is that of, unless the study's noise says."""


class FrfDraft:
    """It has the same uses as a `Draft`. Responses are real, with both parts of each line in turn."""

    def __init__(self, context: Context, node: Node, request: Request) -> None:
        self.context, self.node = context, node
        self.lines = self._lines(request)
        self.input_files: list[Path] = []

    def _lines(self, request: Request) -> Array:
        """A record that lasts T has lines 1/T apart, up to half its sampling rate."""
        frf = self.node["frf"]
        if not request.duration:
            with suppress(Refused):  # its file may not exist yet
                return lines_to_come(Context(self.context.folder, Faults()), self.node)
        edges = list(frf["band"])
        highest = 0.5 / request.dt if request.dt else None
        step = 1 / request.duration if request.duration else None
        if edges and edges[-1]:
            highest = frequency(self.context, edges[-1])
        if frf["step"]:
            step = frequency_step(self.context, frf["step"])
        if not (highest and step):
            fix = "Give --duration, as lines are 1/duration apart; and `frf.band` or --dt, for the highest."
            raise refusal("--duration", f"The record has no frequencies to follow. {fix}")
        band = frf["band"].holding([edges[0] if edges else node_of(0, frf.file), node_of(highest, frf.file)])
        spaced = frf.holding({"band": band, "step": node_of(step, frf.file)})
        return lines_to_come(self.context, self.node.holding({"frf": spaced}))

    def with_outputs(self, responses: Mapping[str, Array]) -> Node:
        node, file = self.node, self.node.file
        signals = {}
        for name, part in node["outputs"].entries.items():
            parts = responses.get(name, np.ones(2 * len(self.lines)))
            keys = {"real": parts[::2], "imag": parts[1::2]}
            if part["coherence"]:
                keys["coherence"] = np.full(len(self.lines), COHERENCE)
            signals[name] = part.holding({key: node_of(values, file) for key, values in keys.items()})
        frf = node["frf"].holding({"per": node["frf"]["per"], "frequencies": node_of(self.lines, file)})
        kept = {"parameters": node["parameters"]} if node["parameters"] else {}
        return node.holding({"frf": frf, "outputs": node["outputs"].holding(signals)} | kept)

    def coherences(self, exact: Mapping[str, Array], channels: Sequence[Channel], values: Values) -> dict[str, Array]:
        """Those that the noise implies: γ² = 1 / (1 + 2(n − 1)σ²/|H|²) for n hits."""
        found = {}
        for channel in channels:
            response = exact[channel.name][None]
            sigma = np.broadcast_to(channel.noise.scale(response, values), response.shape)[0, ::2]
            freedom = channel.noise.shape_of(values)
            twice_spare = freedom[0, 0] if freedom.size else 2 * (AVERAGES - 1)
            found[channel.name] = 1 / (1 + twice_spare * (sigma / np.abs(as_complex(response[0]))) ** 2)
        return found

    def columns(self, outputs: Mapping[str, Array], coherences: Mapping[str, Array]) -> dict[str, Array]:
        frf = self.node["frf"]
        listed = frf["frequencies"]
        hertz = self.context.unit(listed["unit"]).to_hertz if listed["unit"] else 1.0
        columns = {_heading(listed, "f"): self.lines / hertz}
        for name, part in self.node["outputs"].entries.items():
            columns |= self._parts(name, part, as_complex(outputs[name]))
            if part["coherence"]:
                columns[_heading(part["coherence"], f"{name}_coh")] = coherences.get(name, np.ones(len(self.lines)))
        if not frf["step"]:
            return columns
        step = frequency_step(self.context, frf["step"])
        rows = np.rint(self.lines / step).astype(int)
        padded = {heading: np.bincount(rows, values) for heading, values in columns.items()}
        return padded | {"f": step * np.arange(rows[-1] + 1)}

    def _parts(self, name: str, part: Node, values: Array) -> dict[str, Array]:
        scale = self.context.constant(part["scale"])[0] if part["scale"] else 1.0
        values = values / (scale * (self.context.unit(part["unit"]).factor if part["unit"] else 1.0))
        values = values.conj() if part["conjugate"].value else values
        if not part["size"]:
            return {
                _heading(part["real"], f"{name}_re"): values.real,
                _heading(part["imag"], f"{name}_im"): values.imag,
            }
        size = 20 * np.log10(np.abs(values)) if part["size"]["unit"] else np.abs(values)
        angle = part["phase"]["unit"].text.lower() or "deg"
        phase = f"{_heading(part['phase'], f'{name}_phase').partition(' (')[0]} ({angle})"
        return {_heading(part["size"], f"{name}_size"): size, phase: np.angle(values) / ANGLES.get(angle, 1.0)}


def _heading(selector: Node, otherwise: str) -> str:
    column = selector["column"] or selector
    return column.text if isinstance(column.value, str) else otherwise


def response_parts(outputs: Mapping[str, Array]) -> dict[str, Array]:
    """From a simulator's outputs for one set."""
    if not all(np.isfinite(output).all() and output.all() for output in outputs.values()):
        raise refusal("--value", "With these values the model's FRFs are 0 or not finite. Check them, and its outputs.")
    return {name: as_parts(output[0]) for name, output in outputs.items()}
