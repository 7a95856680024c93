"""`kind: umbridge`. The server is not contacted here."""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import WithJsonSchema

from hvf.errors import clip, suggest
from hvf.language.units import Dimension
from hvf.models.external.umbridge import RECORD_BLANK, OutputVector, Server
from hvf.study.context import Context
from hvf.study.kinds import Built
from hvf.study.kinds.solvers import ConversionSpec, Home, SolverSpec, built, read_conversion
from hvf.study.nodes import Node
from hvf.study.records import Test, each
from hvf.study.scope import Scope
from hvf.study.specs import Count, Name, Nested, key

TIMEOUT = 3600.0


class VectorSpec(ConversionSpec):
    vector: Count = key("which of the server's output vectors, from 1", 1)
    time: Count | None = key("the output vector that holds its times, from 1", None)


class UmbridgeSpec(SolverSpec):
    kind: Literal["umbridge"] = key("umbridge")
    url: str = key("the server's address, such as http://localhost:4242")
    name: Name = key("the model's name on the server", "forward")
    input: Annotated[list[Any], WithJsonSchema({"type": "array"})] = key(
        "the names in its input vector, such as [k, c], or a list of such lists", min_length=1
    )
    config: dict[str, Any] = key("a mapping that is passed to the model", {})
    version: Name = key("any text; change it when the server's model changes", "")
    outputs: dict[str, Nested[VectorSpec]] = key("its outputs, as y: {vector: 1}", min_length=1)


SPEC = UmbridgeSpec


def build(scope: Scope, node: Node) -> Built:
    context = scope.context
    spec, home = context.spec(node, UmbridgeSpec), Home.of(context, node)
    for item in node["depends"]:
        home.count(item, home.find(item))
    flat = all(item.is_scalar for item in node["input"])
    vectors = tuple(_vector(scope, vector) for vector in ([node["input"]] if flat else node["input"]))
    read = dict(sorted(each(node["outputs"].entries, lambda _, part: _output(context, part)).items()))
    try:
        config = json.dumps(node["config"].plain() or {}, sort_keys=True, allow_nan=False)
    except ValueError:
        raise context.refuse(node["config"], "JSON has no infinite numbers, and no NaN. Remove them.") from None
    outputs = {name: vector for name, (vector, _) in read.items()}
    dimensions = {name: dimension for name, (_, dimension) in read.items()}
    server = Server(_url(context, node["url"]), spec.name, vectors, config, outputs)
    names = {name for vector in vectors for name in vector}
    depends = [*home.digests, node["version"].text]
    result = built(scope, node, spec, server, depends, names, dimensions, RECORD_BLANK not in config, TIMEOUT)

    def check(test: Test) -> None:
        result.check(test)
        for name in names & set(test.input_nodes):
            delay = test.input_nodes[name]["delay"]
            if delay:
                context.faults.add(delay, "A server gets an input's values, not its times. Send the delay in `input`.")

    return replace(result, check=check)


def _vector(scope: Scope, node: Node) -> tuple[str, ...]:
    items, known = [node] if node.is_scalar else list(node), [*scope.dimensions, *scope.inputs]
    for item in items or [node]:
        if item.text not in known:
            message = f"'{clip(item.text)}' is neither a parameter nor an input. {suggest(item.text, known)}"
            raise scope.context.refuse(item, message)
        scope.used.setdefault(item.text, item)
    return tuple(item.text for item in items)


def _output(context: Context, node: Node) -> tuple[OutputVector, Dimension | None]:
    spec = context.spec(node, VectorSpec)
    conversion, unit = read_conversion(context, node, spec)
    conversion = replace(conversion, factor=conversion.factor * (unit.factor if unit else 1.0))
    return OutputVector(spec.vector, spec.time, conversion), unit and unit.dimension


def _url(context: Context, node: Node) -> str:
    try:
        parts = urlsplit(node.text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        usable = usable and not (parts.query or parts.fragment or parts.username)
    except ValueError:
        usable = False
    if not (usable and node.text.isascii() and node.text.isprintable()) or " " in node.text:
        raise context.refuse(node, f"'{clip(node.text)}' is not a server's address. Write it as http://localhost:4242.")
    return node.text.rstrip("/")
