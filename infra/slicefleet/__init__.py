"""Operating a fleet: `slicefleet.api`, `slicefleet.jobs`, and the command line over them."""
