source: [private_write_neighbour.cu, private_write_neighbour.cl]
kernel: last_positions
params: {faulty: 1, rows: 64, length: 12}
defines: {FAULTY: faulty}
global: [rows]
block: [32]
args:
  - {name: digits, dtype: int32, shape: [rows, length], fill: random, range: [0, 10]}
  - {name: distances, dtype: int32, shape: [rows], fill: zeros}
  - {name: length, dtype: int32, value: length}
