"""A study's config files become the jobs of the workflow."""
