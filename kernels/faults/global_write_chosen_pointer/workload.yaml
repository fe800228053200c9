source: [global_write_chosen_pointer.cu, global_write_chosen_pointer.cl]
kernel: split_at
params: {faulty: 1, n: 100, cut: 80}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: head, dtype: float32, shape: [cut], fill: zeros}
  - {name: tail, dtype: float32, shape: [n - cut], fill: zeros}
  - {name: cut, dtype: int32, value: cut}
  - {name: n, dtype: int32, value: n}
