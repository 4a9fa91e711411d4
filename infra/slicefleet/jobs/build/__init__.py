"""From a request to a JobSet."""
