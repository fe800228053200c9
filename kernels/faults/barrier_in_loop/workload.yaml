source: [barrier_in_loop.cu, barrier_in_loop.cl]
kernel: pair_products
params: {faulty: 1, n: 96}
defines: {FAULTY: faulty}
global: [64]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: sums, dtype: float32, shape: [64], fill: zeros}
  - {name: n, dtype: int32, value: n}
