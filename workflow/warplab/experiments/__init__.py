"""The experiments. Each is a function from a Task to an Outcome, and runs in a child process."""
