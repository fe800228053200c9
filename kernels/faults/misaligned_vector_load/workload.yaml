source: [misaligned_vector_load.cu, misaligned_vector_load.cl]
kernel: weighted_sums
params: {faulty: 1, n: 50}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: records, dtype: float32, shape: [n, 5], fill: random}
  - {name: sums, dtype: float32, shape: [n], fill: zeros}
  - {name: stride, dtype: int32, value: 5}
  - {name: n, dtype: int32, value: n}
