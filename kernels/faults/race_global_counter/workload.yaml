source: [race_global_counter.cu, race_global_counter.cl]
kernel: count_inside
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: points, dtype: float2, shape: [n], fill: random}
  - {name: inside, dtype: int32, shape: [1], fill: zeros}
  - {name: n, dtype: int32, value: n}
