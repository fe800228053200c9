# NVIDIA H200 SXM: the H100's chip with more and faster memory, so the same sizes serve.
match: H200

datasheet:
  bandwidth_gb_s: 4800

micro:
  latency_max_bytes: 256 MiB
  bandwidth_bytes: 1 GiB
