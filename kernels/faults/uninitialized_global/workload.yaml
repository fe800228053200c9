source: [uninitialized_global.cu, uninitialized_global.cl]
kernel: matrix_times_vector
params: {faulty: 1, n: 20}
defines: {FAULTY: faulty}
global: [n]
block: [32]
args:
  - {name: matrix, dtype: float32, shape: [n, n], fill: random}
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: y, dtype: float32, shape: [n], fill: none}
  - {name: n, dtype: int32, value: n}
