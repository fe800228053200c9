source: [misaligned_word_store.cu, misaligned_word_store.cl]
kernel: serialize
params: {faulty: 1, n: 50}
defines: {FAULTY: faulty}
global: [n]
block: [64]
args:
  - {name: values, dtype: uint32, shape: [n], fill: random}
  - {name: packets, dtype: uint8, shape: [5 * n], fill: zeros}
  - {name: n, dtype: int32, value: n}
