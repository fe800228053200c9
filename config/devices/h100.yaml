# NVIDIA H100 SXM. The bundled workloads are sized for it, so it overrides none of their params.
match: H100 80GB HBM3

datasheet:
  bandwidth_gb_s: 3352

micro:
  latency_max_bytes: 256 MiB
  bandwidth_bytes: 1 GiB

# For --profile profiles/slurm, with your cluster's names:
# slurm: {partition: gpu, gpu_model: h100}

# params:
#   saxpy: {n: 2**27}
# options:
#   cuda: [--maxrregcount=64]
#   opencl: [-cl-mad-enable]
