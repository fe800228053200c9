"""The one harness that checks and times every kernel."""
