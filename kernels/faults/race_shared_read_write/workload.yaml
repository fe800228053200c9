source: [race_shared_read_write.cu, race_shared_read_write.cl]
kernel: transpose
params: {faulty: 1, n: 16}
defines: {FAULTY: faulty}
global: [n, n]
block: [8, 8]
args:
  - {name: matrix, dtype: float32, shape: [n, n], fill: random}
  - {name: transposed, dtype: float32, shape: [n, n], fill: zeros}
  - {name: n, dtype: int32, value: n}
