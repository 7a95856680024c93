# A cyclic test of a reinforced concrete column (Gill, Park and Priestley 1979): which hysteresis law?
# The load is normalised, so the forces here are plain numbers. The test has no time.
data:
  cyclic:
    file: ../../../shared/data/hysteresis_rc_column/experimental_data.mat
    variable: data_exp
    inputs: {drift: {column: 1, unit: m}}
    outputs: {load: {column: 2}}

noise:
  load: {sigma: s}

parameters:
  s: {loguniform: {low: 0.005, high: 0.1}}
  k: {lognormal: {mean: 70, sd: 35}}
  hardening: {uniform: {low: 0, high: 0.3}}
  strength: {uniform: {low: 0.1, high: 0.8}}

model:
  kind: structure
  imposed: {top: drift}
  outputs: {load: force(column)}

classes:
  bilinear:
    model:
      elements:
        column: &column {from: ground, to: top, law: bilinear, k_pre: k, k_post: hardening * k, yield_force: strength}
  bouc_wen:
    parameters: &shape
      n: {uniform: {low: 0.5, high: 5}}
      gamma: {uniform: {low: 0, high: 1}}
    model:
      elements:
        column: &smooth {<<: *column, law: bouc_wen, n: n, gamma: gamma, beta: 1 - gamma}
  degrading:
    parameters:
      <<: *shape
      delta_nu: {loguniform: {low: 0.01 1/m, high: 100 1/m}}
      delta_eta: {loguniform: {low: 0.01 1/m, high: 100 1/m}}
    model:
      elements:
        column: {<<: *smooth, delta_nu: delta_nu, delta_eta: delta_eta}
