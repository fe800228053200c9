source: [race_global_bytes.cu, race_global_bytes.cl]
kernel: pack_nibbles
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: digits, dtype: uint8, shape: [n], fill: random, range: [1, 16]}
  - {name: packed, dtype: uint8, shape: [n // 2], fill: zeros}
  - {name: n, dtype: int32, value: n}
