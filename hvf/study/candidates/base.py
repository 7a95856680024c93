"""What every kind of candidate has."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypedDict

import numpy as np

from hvf.arrays import Array, Values
from hvf.errors import clip
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.records.base import Test
from hvf.study.specs import RecordSpec

MOST_SENSORS = 40
USUAL_SET = 2
"""How many sensors a best set has, unless `add` says."""


@dataclass(frozen=True)
class Setup:
    """One way to run a candidate: its inputs times ``amplitude``, and with these of the sensors that it could add."""

    amplitude: float = 1.0
    added: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Proposed:
    """What every kind of candidate has. ``sensors`` are sure to be there, and ``add`` of ``could_add`` may join them.

    ``setup`` is None until `as_if_run` chooses one. ``typical`` then has an ordinary response by channel, which
    stands in for the measurement where the noise is a share of that. It is empty while that is being looked for.
    """

    sensors: Mapping[str, Node]
    could_add: Mapping[str, Node]
    add: int
    amplitudes: tuple[float, ...] = ()
    setup: Setup | None = None
    typical: Mapping[str, Array] = field(default_factory=dict)

    has_history: ClassVar[bool] = False

    def as_if_run(self, context: Context, others: Mapping[str, Test], setup: Setup, typical: Values) -> Test:
        """As a held-out record. The model is asked for the same outputs whichever sensors are added."""
        raise NotImplementedError

    @property
    def inputs(self) -> list[str]:
        return []

    @property
    def offered(self) -> dict[str, Node]:
        return {**self.sensors, **self.could_add}

    @property
    def in_use(self) -> list[str]:
        return [name for name in self.offered if name in self.sensors or (self.setup and name in self.setup.added)]


def placeholder(count: int) -> Array:
    """Values that no check of measurements objects to: above 0, and all different."""
    return np.linspace(1.0, 2.0, count)


def made_up(node: Node) -> Node:
    return Node([], node.file, node.line)


def named(context: Context, node: Node) -> dict[str, Node]:
    """From a list of names, or a mapping that has keys for each."""
    if node.entries or not node:
        return node.entries
    items = [node] if node.is_scalar else list(node)
    if not all(item.is_scalar and item.text for item in items) or len({item.text for item in items}) < len(items):
        raise context.refuse(node, "Give a list of names, each once, such as [drift, roof].")
    return {item.text: item for item in items}


class SensorFields(TypedDict):
    """Those of `Proposed` that say which sensors it has."""

    sensors: dict[str, Node]
    could_add: dict[str, Node]
    add: int


def read_sensors(context: Context, node: Node, spec: RecordSpec, sensors: dict[str, Node]) -> SensorFields:
    could_add = named(context, node["could_add"])
    for name in sorted(could_add):
        if name in sensors:
            raise context.refuse(could_add[name], f"'{clip(name)}' is measured already. Remove it from `could_add`.")
    if len(could_add) > MOST_SENSORS:
        raise context.refuse(node["could_add"], f"Up to {MOST_SENSORS} sensors can be compared. List fewer.")
    if spec.add and spec.add > len(could_add):
        cause = f"`add` is how many to choose from `could_add`, which lists {len(could_add)}."
        raise context.refuse(node["add"], f"{cause} List more, or lower this.")
    if not (sensors or could_add or node["modes"]):
        raise context.refuse(node, "Say which of the model's outputs this test would record, as in `measure: [drift]`.")
    return {"sensors": sensors, "could_add": could_add, "add": spec.add or min(USUAL_SET, len(could_add))}


def as_candidate(test: Test, **changes: Any) -> dict[str, Any]:
    return vars(test) | {"record": replace(test.record, use="candidate", **changes)}
