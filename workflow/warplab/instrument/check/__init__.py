"""Makes a kernel check itself as it runs, and reads what it found."""
