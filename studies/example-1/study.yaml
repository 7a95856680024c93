# Example I of De et al. (2019): 27 spring laws for a three-storey frame (simulated data).
# The data come from class 1-3-2: a linear, a cubic and a quadratic spring, from the ground up.
data:
  quake:
    inputs:
      ag: {file: ground.csv, time: t, column: ag, unit: m/s^2}
    outputs:
      x1: {file: x1.csv, time: t, column: x1, unit: m}

noise:
  x1: {sigma: 20% rms}

model:
  kind: structure
  storeys: {count: 3, mass: 300 Mg, k: 8 MN/m}
  rayleigh: {ratio: 3%, modes: [1, 2], elements: [storey1, storey2, storey3]}
  elements:
    spring1: {from: ground, to: floor1, law: power, k: k1, p: p1}
    spring2: {from: floor1, to: floor2, law: power, k: k2, p: p2}
    spring3: {from: floor2, to: floor3, law: power, k: k3, p: p3}
  ground_acceleration: ag
  outputs:
    x1: displacement(floor1)

# Each option is a spring's power, with the prior of the paper's Table 1.
choices:
  spring1:
    1: {parameters: {p1: 1, k1: {lognormal: {mean: 25 MN/m, sd: 2.5 MN/m}}}}
    2: {parameters: {p1: 2, k1: {lognormal: {mean: 250 MN/m^2, sd: 25 MN/m^2}}}}
    3: {parameters: {p1: 3, k1: {lognormal: {mean: 2500 MN/m^3, sd: 250 MN/m^3}}}}
  spring2:
    1: {parameters: {p2: 1, k2: {lognormal: {mean: 0.18 MN/m, sd: 0.025 MN/m}}}}
    2: {parameters: {p2: 2, k2: {lognormal: {mean: 1.8 MN/m^2, sd: 0.25 MN/m^2}}}}
    3: {parameters: {p2: 3, k2: {lognormal: {mean: 18 MN/m^3, sd: 2.5 MN/m^3}}}}
  spring3:
    1: {parameters: {p3: 1, k3: {lognormal: {mean: 1.8 MN/m, sd: 0.25 MN/m}}}}
    2: {parameters: {p3: 2, k3: {lognormal: {mean: 18 MN/m^2, sd: 2.5 MN/m^2}}}}
    3: {parameters: {p3: 3, k3: {lognormal: {mean: 180 MN/m^3, sd: 25 MN/m^3}}}}
