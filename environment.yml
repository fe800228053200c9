# ./reproduce installs from this file where conda, mamba or micromamba is on PATH, and adds CUDA where there is a GPU.
name: warplab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pocl-cpu=7.1
  # PyPI's PyOpenCL has an ICD loader of its own, which would not find this PoCL.
  - pyopencl=2026.1.1
  - ocl-icd=2.3.4
  # Without this the system's GPU driver is invisible.
  - ocl-icd-system=1.0.0
  - pip:
      - -r locks/base.txt
      - -e .
