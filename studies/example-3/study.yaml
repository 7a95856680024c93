# The paper's Example III on a stand-in frame with simulated modes: how many distinct moduli do six modes support?
data:
  simulated:
    modes:
      frequencies: {file: frequencies.csv, column: frequency}
      shapes: {file: shapes.csv, column: [mode1, mode2, mode3, mode4, mode5, mode6]}
      sensors: {file: shapes.csv, column: dof}
noise:
  frequencies: {sigma: 0.02 Hz}
  mac: {sigma: 0.25}
model:
  kind: matrices
  mass:
    - {file: mass.npz}
  stiffness:
    - {file: fixed.npz}  # slabs and isolators
    - {file: beam_1.npz, factor: E_beam_1}  # each of these is for a modulus of 1 Pa
    - {file: beam_x.npz, factor: E_beam_x}
    - {file: beam_y.npz, factor: E_beam_y}
    - {file: column_123.npz, factor: E_col_123}
    - {file: column_4.npz, factor: E_col_4}
classes:  # Table 12
  M1:
    parameters:
      E: &E27 {normal: {mean: 27 GPa, sd: 2.5 GPa, low: 0}}
      E_beam_1: E
      E_beam_x: E
      E_beam_y: E
      E_col_123: E
      E_col_4: E
  M2:
    parameters:
      E_beam: *E27
      E_col: &E23 {normal: {mean: 23 GPa, sd: 2.5 GPa, low: 0}}
      E_beam_1: E_beam
      E_beam_x: E_beam
      E_beam_y: E_beam
      E_col_123: E_col
      E_col_4: E_col
  M3:
    parameters: {E_beam_1: *E27, E_beam_x: *E27, E_beam_y: *E23, E_col: *E23, E_col_123: E_col, E_col_4: E_col}
  M4:
    parameters:
      E_beam_1: *E27
      E_beam_x: *E27
      E_beam_y: *E23
      E_col_123: *E23
      E_col_4: {normal: {mean: 24 GPa, sd: 2.5 GPa, low: 0}}
falsify: {phi: 0.9}
