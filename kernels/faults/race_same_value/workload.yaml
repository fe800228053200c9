source: [race_same_value.cu, race_same_value.cl]
kernel: mark_reached
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: targets, dtype: int32, shape: [n], fill: random, range: [0, 40]}
  - {name: reached, dtype: int32, shape: [40], fill: zeros}
  - {name: n, dtype: int32, value: n}
