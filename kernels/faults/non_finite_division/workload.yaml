source: [non_finite_division.cu, non_finite_division.cl]
kernel: group_means
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: sums, dtype: float32, shape: [n], fill: random}
  - {name: counts, dtype: int32, shape: [n], fill: arange}
  - {name: means, dtype: float32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
