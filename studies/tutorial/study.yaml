# The tutorial: did a frame yield on the shake table, and how far will it move next time? (simulated data)
data:
  shake:
    file: test.csv
    time: t
    inputs:
      ag: {column: table}
    outputs:
      drift: {column: drift}
  design_quake:
    use: predict
    inputs:
      ag: {file: design.csv, time: t, column: ag}

noise:
  drift: {sigma: 0.5 mm}

parameters:
  k: {lognormal: {mean: 800 kN/m, sd: 200 kN/m}}
  c: {loguniform: {low: 0.5 kN*s/m, high: 50 kN*s/m}}

model:
  kind: structure
  masses: {roof: 5 t}
  ground_acceleration: ag
  outputs:
    drift: displacement(roof)

classes:
  elastic:
    model:
      elements:
        frame: {from: ground, to: roof, law: linear, k: k, c: c}
  sharp_yield:
    parameters: &strength
      strength: {uniform: {low: 3 kN, high: 30 kN}}
      hardening: {uniform: {low: 0, high: 0.4}}
    model:
      elements:
        frame: {from: ground, to: roof, law: bilinear, k_pre: k, k_post: hardening * k, yield_force: strength, c: c}
  smooth_yield:
    parameters: *strength
    model:
      elements:
        frame: {from: ground, to: roof, law: bouc_wen, k_pre: k, k_post: hardening * k, yield_force: strength, c: c}
