# The measured steel footbridge at Georgia Tech: do its materials explain its modes, or must its supports be freed?
# The data are not part of hvf. They are read from ../shared/data, beside the checkout.
data:
  ambient:
    file: ../../../shared/data/modal_footbridge/ExpModeInfo_FEM.mat
    modes:
      frequencies: {column: lambdaExp, unit: rad^2/s^2}
      shapes: {column: psiExp_m}
      sensors: {file: &bridge ../../../shared/data/modal_footbridge/SteelPedestrianBridgeExp.mat, column: measDOFs}
noise:
  frequencies: {sigma: 2% each}
  mac: {sigma: 0.05}
model:
  kind: matrices
  mass:
    - {file: *bridge, variable: M0}
  stiffness:
    - {file: *bridge, variable: K_Frame, factor: frame}
    - {file: *bridge, variable: K_Truss, factor: truss}
    - {file: *bridge, variable: K_Conc1, factor: deck}
    - {file: *bridge, variable: K_Conc2, factor: deck}
    - {file: *bridge, variable: K_Conc3, factor: deck}
    - {file: *bridge, variable: K_Conc4, factor: deck}
    - {file: *bridge, variable: K_Conc5, factor: deck}
    - {file: *bridge, variable: K_Conc6, factor: deck}
    - {file: *bridge, variable: K_Conc7, factor: deck}
    - {file: *bridge, variable: K_Conc8, factor: deck}
    - {file: *bridge, variable: K_Conc9, factor: deck}
    - {file: *bridge, variable: K_Conc10, factor: deck}
    - {file: *bridge, variable: K_Conc11, factor: deck}
    - {file: *bridge, variable: K_y1, factor: y1}
    - {file: *bridge, variable: K_z1, factor: z1}
    - {file: *bridge, variable: K_y2, factor: y2}
    - {file: *bridge, variable: K_z2, factor: z2}
classes:
  # Median 1 and log-sd s give the mean exp(s²/2) and the sd exp(s²/2)·sqrt(exp(s²) − 1).
  materials:
    parameters:
      frame: &material {lognormal: {mean: exp(0.02), sd: exp(0.02) * sqrt(exp(0.04) - 1)}}
      truss: *material
      deck: *material
      y1: 1
      z1: 1
      y2: 1
      z2: 1
  supports:
    parameters:
      frame: 1
      truss: 1
      deck: 1
      y1: &support {lognormal: {mean: exp(0.5), sd: exp(0.5) * sqrt(exp(1) - 1)}}
      z1: *support
      y2: *support
      z2: *support
  both:
    parameters: {frame: *material, truss: *material, deck: *material, y1: *support, z1: *support, y2: *support, z2: *support}
