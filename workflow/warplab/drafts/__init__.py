"""Files for a user to start from: a study, a workload and a device file. None overwrites anything."""
