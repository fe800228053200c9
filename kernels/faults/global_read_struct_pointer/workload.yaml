source: [global_read_struct_pointer.cu, global_read_struct_pointer.cl]
kernel: row_sums
params: {faulty: 1, rows: 12, columns: 10}
defines: {FAULTY: faulty}
global: [rows]
block: [32]
args:
  - {name: data, dtype: float32, shape: [rows, columns], fill: random}
  - {name: sums, dtype: float32, shape: [rows], fill: zeros}
  - {name: rows, dtype: int32, value: rows}
  - {name: columns, dtype: int32, value: columns}
