source: [global_write_neighbour.cu, global_write_neighbour.cl]
kernel: split_complex
params: {faulty: 1, n: 128}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: z, dtype: float2, shape: [n], fill: random}
  - {name: real, dtype: float32, shape: [n], fill: zeros}
  - {name: imaginary, dtype: float32, shape: [n], fill: zeros}
  - {name: n, dtype: int32, value: n}
