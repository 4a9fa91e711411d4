"""`slicefleet init`, `slicefleet schema`, and the manual's stack and API references."""
