source: [global_write_far.cu, global_write_far.cl]
kernel: set_first_column
params: {faulty: 1, rows: 4, columns: 16384}
defines: {FAULTY: faulty}
global: [rows]
block: [32]
args:
  - {name: matrix, dtype: float32, shape: [rows, columns], fill: zeros}
  - {name: pitch_bytes, dtype: int32, value: 4 * columns}
  - {name: rows, dtype: int32, value: rows}
