source: [global_atomic.cu, global_atomic.cl]
kernel: histogram
params: {faulty: 1, n: 500, bins: 10}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: counts, dtype: int32, shape: [bins], fill: zeros}
  - {name: bins, dtype: int32, value: bins}
  - {name: n, dtype: int32, value: n}
