"""One candidate on all the records: its `ModelClass`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hvf.errors import clip, suggest
from hvf.inference.priors import Parameter, Prior
from hvf.language.expressions import Expr
from hvf.language.units import unit_advice
from hvf.likelihood.observations.modes import MAC
from hvf.likelihood.problem import Experiment, ModelClass, Problem
from hvf.models.records import FREQUENCIES, SHAPES
from hvf.results.parts import counting_order
from hvf.study import finding
from hvf.study.classes import Candidate
from hvf.study.context import Refused
from hvf.study.kinds import Built, build_model
from hvf.study.nodes import Node
from hvf.study.noise import outputs_in
from hvf.study.records import Test, each
from hvf.study.records.base import Comparison
from hvf.study.scope import Scope


def assemble(
    scope: Scope, candidate: Candidate, tests: Mapping[str, Test], known_outputs: set[str]
) -> tuple[ModelClass, set[str]]:
    """The class, and the parameters that it uses. ``known_outputs`` has those of faulty records too."""
    if finding.is_asked(candidate.model):
        return finding.found_class(scope.context, candidate), set()
    built: Built | None = None
    with suppress(Refused):
        built = build_model(scope, candidate.model)
    _check_noise_names(scope, candidate.noise, known_outputs | _noise_names(scope, built, tests))
    if built:
        for test in tests.values():
            _check_record(scope, built, test)
    comparisons = each(tests, lambda _, test: test.compared(scope, candidate.noise))
    if built is None:
        raise Refused
    model_names = _names_taken(scope, built, built.outputs or ())
    bindings = {name: scope.bind(name, model_names | comparisons[name].names) for name in tests}
    if scope.context.faults.found:
        raise Refused
    sampled = _sampled(scope, built, tests, comparisons)
    experiments, used = [], set[str]()
    for name in sorted(tests):
        binding, comparison = bindings[name], comparisons[name]
        used |= set(binding.exprs)
        if tests[name].record.use == "candidate":  # planning builds the class anew, as if the test had been run
            continue
        # What no fitted measurement depends on is no parameter of the fit: it is left to the record that needs it.
        spare = tuple(p for p in (*binding.parameters, *comparison.parameters) if p.name not in sampled)
        experiment = _experiment(built, tests[name], comparison, binding.exprs)
        reported = _reported(scope, name, set(binding.exprs))
        experiments.append(replace(experiment, prior=Prior(spare), bindings={**experiment.bindings, **reported}))
        used |= set(reported)
    fitted = [experiment for experiment in experiments if experiment.record.use == "fit"]
    unfitted = [experiment for experiment in experiments if experiment.record.use != "fit"]
    problem = Problem(Prior(tuple(sampled[name] for name in sorted(sampled, key=counting_order))), tuple(fitted))
    outputs = {name: output.dimension for name, output in (built.outputs or {}).items()}
    model_class = ModelClass(
        candidate.name,
        problem,
        built.model,
        outputs,
        candidate.weight,
        candidate.options,
        tuple(unfitted),
        scope.dimensions,
    )
    return model_class, used


def _noise_names(scope: Scope, built: Built | None, tests: Mapping[str, Test]) -> set[str]:
    """The entries that `noise` may have."""
    names = {name for test in tests.values() for name in test.noise_names}
    if len(tests) < len(scope.own):  # a faulty record may have had modes
        names |= {FREQUENCIES, MAC, SHAPES}
    if built and built.outputs:
        names |= set(built.outputs)
    return names


def _names_taken(scope: Scope, built: Built, outputs: Iterable[str]) -> frozenset[str]:
    """The parameters that the model needs in order to give these outputs."""
    by_output = [built.outputs[name].names for name in outputs] if built.outputs else []
    return built.names.union(*by_output) - set(scope.inputs)


def _sampled(
    scope: Scope, built: Built, tests: Mapping[str, Test], comparisons: Mapping[str, Comparison]
) -> dict[str, Parameter]:
    """The parameters on which some fitted measurement depends."""
    sampled: dict[str, Parameter] = {}
    for name, test in tests.items():
        if test.record.use == "fit":
            needed = _names_taken(scope, built, test.asked) | comparisons[name].names
            parameters = (*scope.bind(name, needed).parameters, *comparisons[name].parameters)
            sampled |= {parameter.name: parameter for parameter in parameters}
    return sampled


def _reported(scope: Scope, record: str, needed: set[str]) -> dict[str, Expr]:
    """Expressions of the uncertain parameters that are ``needed``, though they are not, with the values they name."""
    found: dict[str, Expr] = {}
    for name in sorted(set(scope.shared) - needed, key=counting_order):
        reached = scope.reached([name], record)
        uncertain = {other for other in reached if any(node.entries for node in scope.nodes_of(other))}
        if uncertain and uncertain <= needed and reached <= {*scope.shared, *scope.own[record]}:
            found |= scope.bind(record, [name]).exprs
    return found


def _check_noise_names(scope: Scope, noise: Node, outputs: set[str]) -> None:
    seen: set[str] = set()
    for key, node in noise.entries.items():
        for name in [key] if key in outputs else outputs_in(key):
            if name in (MAC, SHAPES) and name not in outputs:
                scope.context.faults.add(
                    node, "No record has mode shapes. Give `shapes` and `sensors`, or remove this."
                )
            elif name not in outputs:
                scope.context.faults.add(
                    node, f"No record has the output '{clip(name)}'. {suggest(name, sorted(outputs), 'outputs')}"
                )
            elif name in seen:
                scope.context.faults.add(node, f"'{name}' has two noise models. Keep one.")
            seen.add(name)


def _check_record(scope: Scope, built: Built, test: Test) -> None:
    context, record, names = scope.context, test.record, built.names
    if not isinstance(record, built.model.gives):
        context.faults.add(test.node[test.key], test.not_given)
        return
    for name, measured in test.asked.items():
        if built.outputs is None:
            continue
        if name not in built.outputs:
            message = (
                f"The model has no output '{clip(name)}', and all classes must be compared on the same observations."
            )
            context.faults.add(measured.node, f"{message} {suggest(name, built.outputs, 'outputs')}")
            continue
        names |= built.outputs[name].names
        given = built.outputs[name].dimension
        if given and measured.dimension not in (None, given):
            message = f"This is {measured.dimension.described}, but the model's '{name}' is {given.described}."
            context.faults.add(
                measured.node["unit"] or measured.node, f"{message} {unit_advice(given, measured.dimension)}"
            )
    test.check_driven(scope, names, built.needs_time)
    built.check(test)


def _experiment(built: Built, test: Test, comparison: Comparison, bindings: dict[str, Expr]) -> Experiment:
    simulator = built.model.bind(comparison.record.bound(bindings), bindings)
    observations = tuple(observation.bound(bindings) for observation in comparison.observations)
    channels = tuple(channel.bound(bindings, simulator) for channel in comparison.channels)
    as_read = {name: output.channel for name, output in test.outputs.items() if not output.series.transforms(name)}
    sizes = {name: float(np.sqrt(np.mean(channel.measured**2))) or 1.0 for name, channel in as_read.items()}
    return Experiment(simulator, observations, channels, bindings, sizes=sizes)
