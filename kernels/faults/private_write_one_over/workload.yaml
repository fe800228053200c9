source: [private_write_one_over.cu, private_write_one_over.cl]
kernel: median_positive
params: {faulty: 1, rows: 64, length: 16}
defines: {FAULTY: faulty}
global: [rows]
block: [32]
args:
  - {name: x, dtype: float32, shape: [rows, length], fill: random, range: [-1, 1]}
  - {name: middle, dtype: float32, shape: [rows], fill: zeros}
  - {name: length, dtype: int32, value: length}
