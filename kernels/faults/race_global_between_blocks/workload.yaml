source: [race_global_between_blocks.cu, race_global_between_blocks.cl]
kernel: square_and_pair
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: squares, dtype: float32, shape: [n], fill: zeros}
  - {name: pairs, dtype: float32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
