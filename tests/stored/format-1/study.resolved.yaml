data:
  test:
    inputs:
      x:
        values: [1, 2, 3]
    outputs:
      y:
        values: [0.9, 2.2, 2.9]
  next:
    use: predict
    inputs:
      x:
        values: [4, 5]
noise:
  y: {sigma: 0.2}
parameters:
  a:
    normal: {mean: 0, sd: 1}
model: {kind: equations}
classes:
  line:
    model:
      outputs: {y: a * x}
  flat:
    model:
      outputs: {y: a}
falsify: {draws: 50}
select: {method: importance}
