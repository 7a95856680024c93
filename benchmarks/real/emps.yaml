# EMPS, a positioning drive (Janot, Gautier and Brunot 2019): which friction law?
data:
  plain: &test
    file: ../../../shared/data/emps/DATA_EMPS.mat
    dt: 1 ms
    window: [0.049 s, 24.79 s]  # rows 50 to 24791, so that the filter's ends are left out
    every: 10
    inputs:
      v: {column: qm, unit: m, band: [null, 100 Hz], derivative: 1}
      a: {column: qm, unit: m, band: [null, 100 Hz], derivative: 2}
    outputs:
      force: {column: vir, unit: V, scale: 35.1507 N/V}
  pulses:
    <<: *test
    file: ../../../shared/data/emps/DATA_EMPS_PULSES.mat
    use: holdout

noise:
  force: {sigma: 3% rms}

parameters:
  M: {uniform: {low: 50 kg, high: 150 kg}}
  Fv: &viscous {uniform: {low: 0 N*s/m, high: 600 N*s/m}}
  offset: {normal: {mean: 0 N, sd: 10 N}}

model: {kind: equations}

classes:
  viscous:
    model: {outputs: {force: M * a + Fv * v + offset}}
  coulomb:
    parameters:
      Fc: &dry {uniform: {low: 0 N, high: 60 N}}
    model: {outputs: {force: M * a + Fv * v + Fc * sign(v) + offset}}
  per_direction:
    parameters: {Fc: *dry, Fv_back: *viscous, Fc_back: *dry}
    model:
      outputs:
        force: M * a + where(v > 0, Fv * v + Fc, Fv_back * v - Fc_back)
