source: [shared_read_negative.cu, shared_read_negative.cl]
kernel: block_scan
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: int32, shape: [n], fill: arange}
  - {name: sums, dtype: int32, shape: [n], fill: zeros}
