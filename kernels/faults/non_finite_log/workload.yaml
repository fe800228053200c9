source: [non_finite_log.cu, non_finite_log.cl]
kernel: entropy_terms
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: counts, dtype: int32, shape: [n], fill: arange}
  - {name: terms, dtype: float32, shape: [n], fill: zeros}
  - {name: total, dtype: float32, value: n * (n - 1) / 2}
  - {name: n, dtype: int32, value: n}
