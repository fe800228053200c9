source: [race_shared_write_write.cu, race_shared_write_write.cl]
kernel: last_above
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: positions, dtype: int32, shape: [n // 64], fill: zeros}
  - {name: limit, dtype: float32, value: 0.5}
