# Example II of De et al. (2019): six laws for a building's isolation layer (simulated data).
# The data come from a degrading Baber-Wen law, which is not among the classes.
data:
  quake:
    inputs:
      ag: {file: ground.csv, time: t, column: ag, unit: m/s^2}
    outputs:
      ab: {file: base.csv, time: t, column: ab, unit: m/s^2}

noise:
  ab: {sigma: 25% rms}

# The priors of the paper's Table 7.
parameters:
  k_post: {lognormal: {mean: 4.5 MN/m, sd: 0.25 MN/m}}
  c_b: {lognormal: {mean: 18 kN*s/m, sd: 4 kN*s/m}}
  r_k: {uniform: {mean: 0.16, sd: 0.0058}}
  r_d: {uniform: {mean: 2.5, sd: 0.2887}}
  yield_ratio: {uniform: {mean: 4.75%, sd: 0.2887%}}
  total_mass: 1400 Mg
  gravity: 1 g

model:
  kind: structure
  masses: {base: 500 Mg}
  storeys: {count: 3, base: base, mass: 300 Mg, k: 40 MN/m}
  rayleigh: {ratio: 3%, modes: [1, 2], elements: [storey1, storey2, storey3], support: base}
  ground_acceleration: ag
  outputs:
    ab: absolute_acceleration(base)
    travel: displacement(base)

classes:
  aashto:
    model:
      elements:
        isolator: &linear
          <<: &isolator {from: ground, to: base, k_pre: k_post / r_k, k_post: k_post, c: c_b}
          law: equivalent_linear
          rule: aashto
          ductility: r_d
          mass: total_mass
  jpwri: {model: {elements: {isolator: {<<: *linear, rule: jpwri}}}}
  caltrans: {model: {elements: {isolator: {<<: *linear, rule: caltrans}}}}
  modified_aashto: {model: {elements: {isolator: {<<: *linear, rule: modified_aashto}}}}
  bouc_wen:
    model:
      elements:
        isolator: &yielding {<<: *isolator, law: bouc_wen, yield_force: yield_ratio * total_mass * gravity}
  bilinear: {model: {elements: {isolator: {<<: *yielding, law: bilinear}}}}
