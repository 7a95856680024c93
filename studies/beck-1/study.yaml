# Beck's Example 1: a linear or an elastoplastic oscillator? It depends on the shaking (simulated data).
# The truth is neither: it is bilinear, with viscous damping. sweep.sh tries five levels of shaking.
data:
  quake:
    inputs:
      ag: {file: ground.csv, time: t, column: ag, unit: m/s^2, scale: 1}
    outputs:
      x: {file: response.csv, time: t, column: x, unit: mm}

noise:
  x: {sigma: sigma, correlation: 0}  # white, as in the lecture

parameters:
  k: {uniform: {low: 20 kN/m, high: 60 kN/m}}
  sigma: {uniform: {low: 0 mm, high: 50 mm}}

model:
  kind: structure
  masses: {block: 1 t}
  ground_acceleration: ag
  outputs: {x: displacement(block)}

classes:
  linear:
    parameters:
      c: {uniform: {low: 0 kN*s/m, high: 5 kN*s/m}}
    model:
      elements:
        spring: {from: ground, to: block, law: linear, k: k, c: c}
  elastoplastic:
    parameters:
      x_y: {uniform: {low: 1 mm, high: 60 mm}}
    model:
      elements:
        spring: {from: ground, to: block, law: bilinear, k_pre: k, k_post: 0, yield_force: k * x_y}
