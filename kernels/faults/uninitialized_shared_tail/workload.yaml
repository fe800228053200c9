source: [uninitialized_shared_tail.cu, uninitialized_shared_tail.cl]
kernel: block_sums
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: sums, dtype: float32, shape: ["ceil_div(n, 64)"], fill: zeros}
  - {name: n, dtype: int32, value: n}
