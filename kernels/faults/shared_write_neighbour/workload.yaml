source: [shared_write_neighbour.cu, shared_write_neighbour.cl]
kernel: count_digits
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: int32, shape: [n], fill: random, range: [0, 1000]}
  - {name: counts, dtype: int32, shape: [n], fill: zeros}
