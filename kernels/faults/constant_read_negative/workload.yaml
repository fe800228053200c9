source: [constant_read_negative.cu, constant_read_negative.cl]
kernel: convolve
params: {faulty: 1, n: 100}
defines: {FAULTY: faulty}
global: [n]
block: [64]
arrays:
  - {name: x, dtype: float32, shape: [n], fill: random}
  - {name: y, dtype: float32, shape: [n], fill: zeros}
cuda:
  symbols:
    - {name: weights, dtype: float32, shape: [5], fill: random}
  args:
    - x
    - y
    - {name: radius, dtype: int32, value: 2}
    - {name: n, dtype: int32, value: n}
opencl:
  args:
    - x
    - y
    - {name: radius, dtype: int32, value: 2}
    - {name: n, dtype: int32, value: n}
    - {name: weights, dtype: float32, shape: [5], fill: random}
