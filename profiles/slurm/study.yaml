# Apart from the profile, where any --config on the command line would replace it.
cluster: slurm
