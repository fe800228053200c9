source: [shared_read_dynamic.cu, shared_read_dynamic.cl]
kernel: reverse_blocks
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: y, dtype: float32, shape: [n], fill: zeros}
  - {name: tile, local_bytes: 256}
