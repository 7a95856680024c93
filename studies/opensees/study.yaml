# A base-isolated building in OpenSeesPy: is its isolator smooth or bilinear? Simulated data; needs hvf[opensees].
seed: 1

data:
  shake:
    file: record.csv
    time: t
    inputs:
      ag: {column: ag, unit: m/s^2, interpolation: linear}
    outputs:
      drift: {column: drift, unit: m}

noise:
  drift: {sigma: 2 mm, correlation: 0}

parameters:
  k_post: {lognormal: {mean: 4.5 MN/m, sd: 0.5 MN/m}}
  yield_force: {lognormal: {mean: 650 kN, sd: 80 kN}}
  k_pre: 28 MN/m
  c: 20 kN*s/m

model:
  kind: python
  timeout: 1 min

classes:
  bouc_wen:
    model: {function: "building.py:bouc_wen"}
  bilinear:
    model: {function: "building.py:bilinear"}

# Each call costs far more than a built-in model's, so draw less, and take the cheap route to the evidence.
falsify: {draws: 100}
select: {budget: 400}
