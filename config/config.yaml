# What to run. config/README.md describes every key; `auto` and the other values here are the defaults.

# auto, or a list of cuda:N, opencl:N, opencl:gpu, opencl:cpu and names of files in config/devices/
devices: auto

experiments: [run, micro, specialize, fuse, trace, profile, check]

# auto (those of the preset), all, or a list of folder names in kernels/workloads/ and paths of workload files
workloads: auto

# What to fuse: auto (kernels/pairs.yaml), all, or a list such as [[saxpy, sha256], [bfs, nbody]]
pairs: auto

# auto (paper on a GPU, quick on a CPU), paper or quick
preset: auto

seed: 0

# Also rebuild the tables and figures of the runs in results/published/
recorded: true

# Column widths: acm, sigplan or ieee. Without titles, only the caption names the device.
figures: {format: acm, titles: true}
