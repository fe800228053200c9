source: [endless_search.cu, endless_search.cl]
kernel: lower_bounds
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [64]
block: [32]
args:
  - {name: sorted, dtype: float32, shape: [n], fill: arange}
  - {name: keys, dtype: float32, shape: [64], fill: random, range: [0, 100]}
  - {name: positions, dtype: int32, shape: [64], fill: zeros}
  - {name: n, dtype: int32, value: n}
