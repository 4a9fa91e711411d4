"""`slicefleet up` and `slicefleet down`."""
