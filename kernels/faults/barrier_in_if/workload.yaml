source: [barrier_in_if.cu, barrier_in_if.cl]
kernel: subtract_first
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: y, dtype: float32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
