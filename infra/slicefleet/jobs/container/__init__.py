"""What runs inside a job's container."""
