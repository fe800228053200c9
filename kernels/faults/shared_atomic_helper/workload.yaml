source: [shared_atomic_helper.cu, shared_atomic_helper.cl]
kernel: letter_counts
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: text, dtype: uint8, shape: [n], fill: arange}
  - {name: counts, dtype: int32, shape: [26], fill: zeros}
