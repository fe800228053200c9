"""The `warplab` command, and the entry points of the workflow's jobs."""
