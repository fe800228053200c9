source: [global_read_negative.cu, global_read_negative.cl]
kernel: vertical_edges
params: {faulty: 1, width: 12, height: 10}
defines: {FAULTY: faulty}
global: [width, height]
block: [8, 8]
args:
  - {name: image, dtype: float32, shape: [height, width], fill: random}
  - {name: edges, dtype: float32, shape: [height, width], fill: zeros}
  - {name: width, dtype: int32, value: width}
  - {name: height, dtype: int32, value: height}
