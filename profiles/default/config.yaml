# A killed run must start again with no flags. Results are written atomically and devices have locks of their own,
# so Snakemake's lock, which outlives a killed process, is not needed.
nolock: true
rerun-incomplete: true
keep-going: true
# The default scheduler starts a solver for each choice, and there is nothing here to optimize.
scheduler: greedy
# The reason for a job would list hundreds of files.
quiet: [reason]
