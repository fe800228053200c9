source: [race_shared_read_atomic.cu, race_shared_read_atomic.cl]
kernel: count_above
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: counts, dtype: int32, shape: [n // 64], fill: zeros}
  - {name: limit, dtype: float32, value: 0.5}
