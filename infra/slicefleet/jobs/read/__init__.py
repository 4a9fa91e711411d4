"""A submitted job's state and logs."""
