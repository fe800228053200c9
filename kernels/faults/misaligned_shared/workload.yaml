source: [misaligned_shared.cu, misaligned_shared.cl]
kernel: hash_windows
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: text, dtype: uint8, shape: [n + 4], fill: random, range: [32, 127]}
  - {name: hashes, dtype: uint32, shape: [n], fill: zeros}
