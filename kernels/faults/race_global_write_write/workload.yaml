source: [race_global_write_write.cu, race_global_write_write.cl]
kernel: last_of_key
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: keys, dtype: int32, shape: [n], fill: random, range: [0, 16]}
  - {name: last, dtype: int32, shape: [16], fill: zeros}
  - {name: n, dtype: int32, value: n}
