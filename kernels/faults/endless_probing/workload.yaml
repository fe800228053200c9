source: [endless_probing.cu, endless_probing.cl]
kernel: look_up
params: {faulty: 1, size: 50}
defines: {FAULTY: faulty}
global: [64]
block: [32]
args:
  - {name: table, dtype: int32, shape: [size], fill: arange}
  - {name: keys, dtype: int32, shape: [64], fill: arange}
  - {name: slots, dtype: int32, shape: [64], fill: zeros}
  - {name: size, dtype: int32, value: size}
