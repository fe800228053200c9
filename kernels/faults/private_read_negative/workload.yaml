source: [private_read_negative.cu, private_read_negative.cl]
kernel: rotate_rows
params: {faulty: 1, rows: 64}
defines: {FAULTY: faulty}
global: [rows]
block: [32]
args:
  - {name: x, dtype: float32, shape: [rows, 8], fill: random}
  - {name: shifts, dtype: int32, shape: [rows], fill: random, range: [-2, 3]}
  - {name: y, dtype: float32, shape: [rows, 8], fill: zeros}
