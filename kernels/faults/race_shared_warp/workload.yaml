source: [race_shared_warp.cu, race_shared_warp.cl]
kernel: warp_sums
params: {faulty: 1, n: 64}
defines: {FAULTY: faulty}
global: [n]
block: [32]
args:
  - {name: x, dtype: int32, shape: [n], fill: arange}
  - {name: sums, dtype: int32, shape: [n // 32], fill: zeros}
