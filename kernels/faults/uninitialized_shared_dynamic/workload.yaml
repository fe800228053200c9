source: [uninitialized_shared_dynamic.cu, uninitialized_shared_dynamic.cl]
kernel: column_sums
params: {faulty: 1, rows: 4}
defines: {FAULTY: faulty}
global: [64]
block: [64]
args:
  - {name: matrix, dtype: int32, shape: [rows, 64], fill: arange}
  - {name: sums, dtype: int32, shape: [64], fill: zeros}
  - {name: rows, dtype: int32, value: rows}
  - {name: partial, local_bytes: 256}
