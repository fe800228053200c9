source: [shared_write_one_over.cu, shared_write_one_over.cl]
kernel: pad_and_smooth
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n + 2], fill: random}
  - {name: y, dtype: float32, shape: [n], fill: zeros}
