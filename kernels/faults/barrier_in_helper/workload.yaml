source: [barrier_in_helper.cu, barrier_in_helper.cl]
kernel: swap_lower_half
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: y, dtype: float32, shape: [n], fill: zeros}
