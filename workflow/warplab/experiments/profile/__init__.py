"""Where a kernel's time goes, from counting on the device itself."""
