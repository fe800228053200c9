"""The names in tables by which rows are picked. Stored results have them, so they cannot change."""

# The forms of `fuse`, and the ending of its strategies that prefetch.
GENERIC, SPECIALIZED = "generic", "specialized"
PREFETCHING = ", prefetching"
# The only variant of `specialize` that changes the grid.
COARSENED = "with coarsening"
