"""From a finished run to a paper: macros, claims, the report, comparisons and exports."""
