source: [global_read_helper.cu, global_read_helper.cl]
kernel: stretch
params: {faulty: 1, n: 50}
defines: {FAULTY: faulty}
global: [2 * n]
block: [64]
args:
  - {name: samples, dtype: float32, shape: [n], fill: random}
  - {name: stretched, dtype: float32, shape: [2 * n], fill: zeros}
  - {name: n, dtype: int32, value: n}
