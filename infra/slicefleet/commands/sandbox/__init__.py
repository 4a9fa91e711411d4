"""`slicefleet sandbox`."""
