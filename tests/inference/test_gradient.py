"""The gradient of the log-likelihood against its differences, for every part that it passes through."""

from dataclasses import replace

import numpy as np
import pytest

from hvf.inference.distributions import Dependent
from hvf.inference.priors import Prior
from hvf.running.execute import Executor
from hvf.running.objective import Scorer

LOADS = np.linspace(0, 2, 12)
READINGS = (1 + LOADS**1.5 + 0.1 * np.cos(9 * LOADS)).round(3).tolist()
STUDY = f"""
data:
  one: {{inputs: {{f: {{values: {LOADS.tolist()}}}}}, outputs: {{x: {{values: {READINGS}}}}}}}
  two: {{inputs: {{f: {{values: [1, 3, 2]}}}}, outputs: {{x: {{values: [2, 6, 4]}}, y: {{values: [1, 2, 3]}}}}}}
noise: {{x: {{sigma: s}}, y: {{sigma: 0.5}}}}
parameters:
  a: {{lognormal: {{mean: 1, sd: 0.2}}}}
  n: {{uniform: {{low: 1, high: 2}}}}
  c: {{normal: {{mean: 1, sd: 0.2, low: 0.5}}, per_record: true}}
  s: {{loguniform: {{low: 0.1, high: 0.6}}}}
  b: a / n
model: {{kind: equations, outputs: {{x: c + a * f^n, y: b * f * s}}}}
"""
COVARIANCE = (0.5 ** np.abs(np.subtract.outer(range(12), range(12))) * np.outer(1 + LOADS, 1 + LOADS)).tolist()
GAPS = str([*READINGS[:4], ".nan", *READINGS[5:]]).replace("'", "")


def objective_of(study, half=False):
    problem = study.classes[0].problem
    problem = problem.half(1) if half else problem
    return Scorer(problem, Executor(1)).objective(0, np.linspace(0.3, 1, len(problem.channels)))


def check_against_differences(objective):
    dimension = objective.evaluator.problem.dimension
    z = np.random.default_rng(0).standard_normal((9, dimension))
    assert objective.has_gradient
    values, slopes = objective.gradient(z)
    assert objective.evaluator.tally.evaluations == len(z)
    assert values == pytest.approx(objective(z), rel=1e-11)
    differences = [(objective(z + step) - objective(z - step)) / 2e-6 for step in 1e-6 * np.eye(dimension)]
    assert slopes == pytest.approx(np.column_stack(differences), rel=1e-5, abs=1e-7 * (100 + np.abs(slopes).max()))


@pytest.mark.parametrize(
    "changes",
    [
        [],
        ["noise.x={sigma: s, family: laplace}"],
        ["noise.x={sigma: s, family: student_t, dof: 3 * n}"],
        ["noise.x={family: mixture, components: [{weight: 3, sigma: s}, {weight: a, mean: 0.3, sigma: 1}]}"],
        ["noise.x={sigma: s, correlation: n / 3}", f"data.one.outputs.x.values={GAPS}"],
        ["noise.x={sigma: 10% each, floor: s, correlation: 0.4}"],
        [f"noise.x={{sigma: s, covariance: {COVARIANCE}}}", "data.two.outputs={y: {values: [1, 2, 3]}}"],
        ["data.one.outputs.x.transform=log", "data.one.outputs.x.every=2"],
        ["data.two={outputs: {y: {values: [1, 1.2, 3, 3.3], time: [1, 1, 2, 2]}}}", "model.outputs.y=b * t"],
    ],
    ids=["gaussian", "laplace", "student", "mixture", "correlated", "share", "covariance", "transform", "replicates"],
)
def test_the_log_likelihood_against_differences(load, changes):
    check_against_differences(objective_of(load(STUDY, *changes)))


def test_on_every_other_sample(load):
    check_against_differences(objective_of(load(STUDY), half=True))


def test_a_failed_set_has_no_slope_and_leaves_the_others(load):
    objective = objective_of(load(STUDY, "model.outputs.x=c + sqrt(a - 1) * f"))
    z = np.zeros((2, objective.evaluator.problem.dimension)) + np.array([[-1], [1]])
    values, slopes = objective.gradient(z)
    assert values[0] == -np.inf
    assert not slopes[0].any()
    assert np.array_equal(slopes[1], objective.gradient(z[1:])[1][0])


@pytest.mark.parametrize(
    "changes",
    [
        ["noise.x={sigma: s, clipped: [null, 6]}"],
        ["data.one.dt=1", "data.one.outputs.x.delay=a / 10"],
        ["data.one.dt=1", "data.one.inputs.f.delay=a / 10"],
    ],
)
def test_what_is_not_covered_claims_no_gradient(load, changes):
    assert not objective_of(load(STUDY, *changes)).has_gradient


TIME = np.arange(80) * 0.05
GROUND, ROOF = np.sin(7 * TIME).round(3).tolist(), (0.02 * np.cos(6 * TIME)).round(4).tolist()
SHAKEN = f"""
data:
  shake:
    dt: 0.05
    inputs: {{ag: {{values: {GROUND}, unit: m/s^2}}}}
    outputs: {{x: {{values: {ROOF}}}, y: {{values: {ROOF}}}}}
noise: {{x: {{sigma: 0.02}}, y: {{sigma: m / 50}}}}
parameters:
  k1: &k {{lognormal: {{mean: 200, sd: 20}}}}
  k2: *k
  m: {{uniform: {{low: 1, high: 2}}}}
  zeta: {{loguniform: {{low: 0.02, high: 0.1}}}}
model:
  kind: structure
  storeys: {{count: 3, mass: [m, 1, 1], k: [k1, k2, k2]}}
  rayleigh: {{ratio: zeta, modes: [1, 3]}}
  ground_acceleration: ag
  outputs: {{x: displacement(floor3), y: displacement(floor1)}}
"""
HOLES = str([*ROOF[:30], ".nan", ".nan", *ROOF[32:]]).replace("'", "")
BOUC_WEN = "{from: ground, to: floor1, law: bouc_wen, k_pre: k1, k_post: 20, yield_force: m, n: 1.5}"


@pytest.mark.parametrize(
    "changes",
    [
        [],
        ["data.shake.band=[0.5, 4]", "data.shake.every=2", "data.shake.outputs.x.remove=trend"],
        ["data.shake.band=[null, 4]", f"data.shake.outputs.x.values={HOLES}", "data.shake.outputs.y.transform=x^2"],
        ["model.rayleigh=null", "model.modal_damping=[zeta, zeta / 2]"],
        [f"model.elements.damper={BOUC_WEN}", "model.initial={displacement: {floor1: 0.01 * m}}"],
    ],
    ids=["rayleigh", "filtered", "gaps", "modal damping", "released"],
)
@pytest.mark.parametrize("half", [False, True])
def test_a_shaken_structure(load, changes, half):
    check_against_differences(objective_of(load(SHAKEN, *changes), half))


MODES = """
data:
  test:
    modes:
      frequencies: [1.0, 2.7, 4.0]
      shapes: [[0.4, 1.0, 0.8], [0.8, 0.45, .nan], [1.0, -0.8, 0.45]]
      sensors: [floor1, floor2, floor3]
noise: {frequencies: {sigma: 5% each}, shapes: {sigma: 0.1}}
parameters:
  k1: &k {lognormal: {mean: 200, sd: 40}}
  k2: *k
  m: {uniform: {low: 1, high: 1.5}}
model: {kind: structure, storeys: {count: 4, mass: [m, 1, 1, 0.1], k: [k1, k2, k2, 100]}}
"""


@pytest.mark.parametrize("kind", ["structure", "matrices"])
@pytest.mark.parametrize("compared", ["shapes: {sigma: 0.1}", "mac: {sigma: 0.1}", ""])
def test_measured_modes(load, tmp_path, kind, compared):
    study = MODES.replace("shapes: {sigma: 0.1}", compared)
    if kind == "matrices":
        drifts = np.eye(4) - np.eye(4, k=-1)
        parts = {"m1": np.diag([1.0, 0, 0, 0]), "m2": np.diag([0, 1, 1, 0.1])}
        parts |= {"k1": np.outer(drifts[0], drifts[0]), "k2": drifts[1:].T @ drifts[1:]}
        for name, part in parts.items():
            np.save(tmp_path / f"{name}.npy", part)
        mass = "[{file: m1.npy, factor: m}, {file: m2.npy}]"
        stiffness = "[{file: k1.npy, factor: k1}, {file: k2.npy, factor: k2^2 / 200}]"
        study = study.partition("model:")[0].replace("floor", "")
        study += f"model: {{kind: matrices, mass: {mass}, stiffness: {stiffness}}}"
    check_against_differences(objective_of(load(study)))


def test_a_set_that_was_retried_at_a_finer_step(load):
    stiff = "parameters.k1={lognormal: {mean: 3200, sd: 100}}"
    objective = objective_of(load(SHAKEN, f"model.elements.damper={BOUC_WEN}", stiff))
    check_against_differences(objective)
    assert objective.evaluator.batch(np.zeros((1, 4)), 0).level[0] > 0


class FollowingA(Dependent):
    """Like a parameter of an earlier posterior, it moves with another that it does not name."""

    def transform(self, z, known):
        return 0.2 * np.exp(0.1 * z + known.get("a", 0))


def test_noise_that_is_correlated_with_another_parameter(load):
    problem = load(STUDY).classes[0].problem
    carried = (replace(p, distribution=FollowingA()) if p.name in ("a", "s") else p for p in problem.prior.parameters)
    problem = replace(problem, prior=Prior(tuple(carried)))
    check_against_differences(Scorer(problem, Executor(1)).objective(0))


def test_mode_shapes_beside_a_mass_that_is_next_to_nothing(load):
    check_against_differences(objective_of(load(MODES, "model.storeys.mass=[m, 1, 1, 1e-10]")))
