"""Three storeys on an isolated base, in OpenSeesPy. Units are SI."""

import numpy as np
import openseespy.opensees as ops

BASE_MASS, FLOOR_MASS = 500e3, 300e3
STOREY_STIFFNESS, STOREY_DAMPING = 40e6, 300e3
STEP = 0.002

GROUND, BASE, ROOF = 0, 1, 4
ISOLATOR, DASHPOT, BOTH, STOREY = 1, 2, 3, 4


def bouc_wen(parameters, record):
    k_pre, k_post = parameters["k_pre"], parameters["k_post"]
    # OpenSees's z is a displacement that tends to 1 / (gamma + beta), here the yield displacement.
    half = 0.5 * k_pre / parameters["yield_force"]
    return shake(parameters, record, "BoucWen", k_post / k_pre, k_pre, 1.0, half, half, 1.0, 0.0, 0.0, 0.0)


def bilinear(parameters, record):
    k_pre, k_post = parameters["k_pre"], parameters["k_post"]
    return shake(parameters, record, "Steel01", parameters["yield_force"], k_pre, k_post / k_pre)


def shake(parameters, record, material, *properties):
    build(parameters["c"], material, properties)
    ground = record.inputs["ag"]
    ops.timeSeries("Path", 1, "-time", *(ground.time - record.start).tolist(), "-values", *ground.values.tolist())
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("BandGeneral")
    ops.test("NormDispIncr", 1e-12, 50)
    ops.algorithm("Newton")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")

    drift, now = [], record.start
    for time in record.times["drift"]:
        steps = int(np.ceil((time - now) / STEP - 1e-6))
        # OpenSees tells of a failure by a return code alone, and would go on with nonsense.
        if steps and ops.analyze(steps, (time - now) / steps) != 0:
            raise RuntimeError(f"OpenSees did not converge before t = {time:g} s.")
        drift.append(ops.nodeDisp(BASE, 1))
        now = time
    return {"drift": np.array(drift)}


def build(damping, material, properties):
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(GROUND, 0.0)
    ops.fix(GROUND, 1)
    ops.uniaxialMaterial(material, ISOLATOR, *properties)
    ops.uniaxialMaterial("Elastic", DASHPOT, 0.0, damping)
    ops.uniaxialMaterial("Elastic", STOREY, STOREY_STIFFNESS, STOREY_DAMPING)
    ops.uniaxialMaterial("Parallel", BOTH, ISOLATOR, DASHPOT)
    for node in range(BASE, ROOF + 1):
        ops.node(node, 0.0, "-mass", BASE_MASS if node == BASE else FLOOR_MASS)
        ops.element("zeroLength", node, node - 1, node, "-mat", BOTH if node == BASE else STOREY, "-dir", 1)
