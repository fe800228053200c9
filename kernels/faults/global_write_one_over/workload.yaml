source: [global_write_one_over.cu, global_write_one_over.cl]
kernel: ramp
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: y, dtype: float32, shape: [n], fill: zeros}
  - {name: step, dtype: float32, value: 0.5}
  - {name: n, dtype: int32, value: n}
