source: [race_shared_loop.cu, race_shared_loop.cl]
kernel: rank
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: ranks, dtype: int32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
