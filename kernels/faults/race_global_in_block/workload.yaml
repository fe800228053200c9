source: [race_global_in_block.cu, race_global_in_block.cl]
kernel: reverse_in_place
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
