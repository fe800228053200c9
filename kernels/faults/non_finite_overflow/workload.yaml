source: [non_finite_overflow.cu, non_finite_overflow.cl]
kernel: lengths
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: vectors, dtype: float2, shape: [n], fill: random, range: [1.0e+18, 1.0e+20]}
  - {name: result, dtype: float32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
