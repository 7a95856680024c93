# The Bouc-Wen benchmark (Noël and Schoukens 2016; simulated by its authors): are the true parameters recovered?
# Its law is z' = alpha y' - beta (gamma |y'| z + delta y' |z|). Only beta * gamma and beta * delta can be known.
data:
  multisine:
    file: ../../../shared/data/boucwen/train.h5
    dt: 1 / 750
    rows: [1, 8192]
    inputs: {u: {column: multisine/u, unit: N, interpolation: cubic}}
    outputs: {y: {column: multisine/y, unit: m}}

noise:
  y: {sigma: 8e-6 m}

parameters:
  m: {uniform: {low: 1 kg, high: 4 kg}}
  c: {loguniform: {low: 1 N*s/m, high: 100 N*s/m}}
  k: {loguniform: {low: 10 kN/m, high: 200 kN/m}}

model:
  kind: structure
  masses: {block: m}
  loads: {block: u}
  elements:
    spring: {from: ground, to: block, law: linear, k: k, c: c}
  outputs: {y: displacement(block)}

classes:
  linear: {}
  bouc_wen:
    parameters:
      alpha: {loguniform: {low: 10 kN/m, high: 200 kN/m}}
      beta_gamma: {uniform: {low: 0, high: 2000}}
      beta_delta: {uniform: {low: -2000, high: 2000}}
    model:
      elements:
        hysteresis:
          from: ground
          to: block
          law: equations
          states: {z: 0}
          rates: {z: alpha * v - beta_gamma * abs(v) * z - beta_delta * v * abs(z)}
          force: z
