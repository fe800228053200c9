# More than 2^31 elements, for measuring the host's memory: see docs/workloads.md.
source: [add.cu, add.cl]
kernel: add
params: {n: 2**31 + 2**20}
reference: reference.py
global: [n // 16]
block: [256]
args:
  - {name: data, dtype: uint8, shape: [n], fill: random}
  - {name: n, dtype: uint64, value: n}
