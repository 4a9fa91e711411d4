"""`slicefleet status`."""
