# ./reproduce --profile profiles/slurm. What each GPU needs of Slurm is in its file in config/devices/.
executor: slurm
configfile: profiles/slurm/study.yaml
# Queued or running at once.
jobs: 32
# Tables and figures are made on the login node, which is shared.
local-cores: 2
# A result takes a while to show on a network file system.
latency-wait: 60
# Otherwise the command passes through one more shell, which takes apart paths and config values with $ or quotes.
slurm-pass-command-as-script: true
