"""`slicefleet job`."""
