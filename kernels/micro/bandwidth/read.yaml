source: [bandwidth.cu, bandwidth.cl]
kernel: stream_read
defines: {WORDS_PER_THREAD: words_per_thread}
params:
  bandwidth_bytes: 64 MiB
  threads: 256
  words_per_thread: 16
  blocks: max(bandwidth_bytes // (16 * threads * words_per_thread), 1)
reference: reference.py
grid: [blocks]
block: [threads]
args:
  - {name: in, dtype: uint32, shape: [blocks * words_per_thread * threads, 4], fill: random}
  - {name: folded, dtype: uint32, shape: [blocks * threads], fill: zeros}
