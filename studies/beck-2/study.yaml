# Beck's Example 2 on a simulated record: how many modes does the roof acceleration of ten storeys support?
data:
  ambient:
    file: roof.csv
    time: t
    outputs:
      roof: {column: roof}
    spectrum: {band: [0.2 Hz, 15 Hz]}
noise:
  roof: {sigma: sensor}
parameters:
  sensor: {loguniform: {low: 0.01 m/s^2, high: 3 m/s^2}}
  S: {loguniform: {low: 0.01 m^2/s^3, high: 10 m^2/s^3}}
  # The frequencies are expected within about 8% of a design model's, whose k/m of 1350 /s² is 10% too low.
  w1: {lognormal: {mean: 5.49 rad/s, sd: 0.44 rad/s}}
  w2: {lognormal: {mean: 16.4 rad/s, sd: 1.3 rad/s}}
  w3: {lognormal: {mean: 26.8 rad/s, sd: 2.1 rad/s}}
  w4: {lognormal: {mean: 36.7 rad/s, sd: 2.9 rad/s}}
  w5: {lognormal: {mean: 45.8 rad/s, sd: 3.7 rad/s}}
  w6: {lognormal: {mean: 53.9 rad/s, sd: 4.3 rad/s}}
  w7: {lognormal: {mean: 60.7 rad/s, sd: 4.9 rad/s}}
  w8: {lognormal: {mean: 66.2 rad/s, sd: 5.3 rad/s}}
  zeta1: &damping {lognormal: {mean: 2%, sd: 1.5%}}
  zeta2: *damping
  zeta3: *damping
  zeta4: *damping
  zeta5: *damping
  zeta6: *damping
  zeta7: *damping
  zeta8: *damping
  # Participations are shares of a uniform shear beam's: 4/π over 2j - 1, with alternating signs.
  a2: &share {lognormal: {mean: 0.8, sd: 0.5}}
  a3: *share
  a4: *share
  a5: *share
  a6: *share
  a7: *share
  a8: *share
model:
  kind: modal
  excitation: common
  intensity: S
  outputs: {roof: absolute_acceleration}
  modes:
    - {frequency: w1, damping: zeta1, participation: 4 / pi}  # fixed, as the record shows only its product with S
    - {frequency: w2, damping: zeta2, participation: -a2 * 4 / pi / 3}
    - {frequency: w3, damping: zeta3, participation: a3 * 4 / pi / 5}
    - {frequency: w4, damping: zeta4, participation: -a4 * 4 / pi / 7}
    - {frequency: w5, damping: zeta5, participation: a5 * 4 / pi / 9}
    - {frequency: w6, damping: zeta6, participation: -a6 * 4 / pi / 11}
    - {frequency: w7, damping: zeta7, participation: a7 * 4 / pi / 13}
    - {frequency: w8, damping: zeta8, participation: -a8 * 4 / pi / 15}
classes:
  1-mode: {model: {count: 1}}
  2-mode: {model: {count: 2}}
  3-mode: {model: {count: 3}}
  4-mode: {model: {count: 4}}
  5-mode: {model: {count: 5}}
  6-mode: {model: {count: 6}}
  7-mode: {model: {count: 7}}
  8-mode: {model: {count: 8}}
select: {classes: all, method: importance}
