source: [global_read_one_over.cu, global_read_one_over.cl]
kernel: forward_difference
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: slope, dtype: float32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
