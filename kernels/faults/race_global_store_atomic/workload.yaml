source: [race_global_store_atomic.cu, race_global_store_atomic.cl]
kernel: total
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: int32, shape: [n], fill: arange}
  - {name: sum, dtype: int32, shape: [1], fill: zeros}
  - {name: n, dtype: int32, value: n}
