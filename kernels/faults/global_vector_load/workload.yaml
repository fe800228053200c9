source: [global_vector_load.cu, global_vector_load.cl]
kernel: sums_of_four
params: {faulty: 1, n: 250}
defines: {FAULTY: faulty}
global: ["ceil_div(n, 4)"]
block: [32]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: sums, dtype: float32, shape: ["ceil_div(n, 4)"], fill: zeros}
  - {name: n, dtype: int32, value: n}
