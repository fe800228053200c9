source: [constant_read_table.cu, constant_read_table.cl]
kernel: month_lengths
params: {faulty: 1, n: 250}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: months, dtype: int32, shape: [n], fill: random, range: [1, 13]}
  - {name: days, dtype: int32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
