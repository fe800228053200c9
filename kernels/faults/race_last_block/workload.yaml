source: [race_last_block.cu, race_last_block.cl]
kernel: sum_in_one_launch
params: {faulty: 1, n: 256}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: int32, shape: [n], fill: arange}
  - {name: partial, dtype: int32, shape: [n // 64], fill: zeros}
  - {name: tickets, dtype: uint32, shape: [1], fill: zeros}
  - {name: total, dtype: int32, shape: [1], fill: zeros}
