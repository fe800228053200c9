source: [non_finite_sqrt.cu, non_finite_sqrt.cl]
kernel: larger_root
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: p, dtype: float32, shape: [n], fill: random, range: [-4, 4]}
  - {name: q, dtype: float32, shape: [n], fill: random}
  - {name: roots, dtype: float32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
