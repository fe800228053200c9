source: [uninitialized_sequence.cu, uninitialized_sequence.cl]
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
arrays:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: slope, dtype: float32, shape: [n], fill: none}
args: [x, slope, {name: n, dtype: int32, value: n}]
launches:
  - {kernel: gradient}
  - {kernel: descend}
