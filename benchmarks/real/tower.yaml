# The five-storey Unison tower, shaken by a mass damper on its roof: is it a shear building?
data:
  wn_01: &test
    file: ../../../shared/data/unison_tower/wn_01.dat
    dt: 0.01 s
    band: [0.3 Hz, 2.3 Hz]
    every: 10
    inputs:
      damper: {column: 2, scale: 9.8, unit: m/s^2, remove: mean}
    outputs:
      a1: {column: 5, scale: 2, unit: m/s^2}
      a2: {column: 6, unit: m/s^2}
      a3: {column: 7, unit: m/s^2}
      a4: {column: 4, scale: 2, unit: m/s^2}
      a5: {column: 3, scale: -9.8, unit: m/s^2}
  wn_02:
    <<: *test
    file: ../../../shared/data/unison_tower/wn_02.dat
    use: holdout

noise: {a1: &noise {sigma: 20% rms}, a2: *noise, a3: *noise, a4: *noise, a5: *noise}

parameters:
  k1: &storey {lognormal: {mean: 3 MN/m, sd: 1.5 MN/m}}
  zeta: {loguniform: {low: 0.2%, high: 10%}}
  gain: {normal: {mean: 0, sd: 1.5}}
  damper_mass: 1.5 t

model:
  kind: structure
  storeys: {count: 5, mass: 19.37 t, k: [k1, k2, k3, k4, k5]}
  rayleigh: {ratio: zeta, modes: [1, 2]}
  loads: {floor5: gain * damper_mass * damper}
  outputs:
    a1: absolute_acceleration(floor1)
    a2: absolute_acceleration(floor2)
    a3: absolute_acceleration(floor3)
    a4: absolute_acceleration(floor4)
    a5: absolute_acceleration(floor5)

classes:
  uniform: {parameters: {k2: k1, k3: k1, k4: k1, k5: k1}}
  each_storey: {parameters: {k2: *storey, k3: *storey, k4: *storey, k5: *storey}}
