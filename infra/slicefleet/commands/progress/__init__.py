"""`slicefleet progress`."""
