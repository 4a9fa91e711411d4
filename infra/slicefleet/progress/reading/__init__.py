"""From a saved or live log to its lines, in the order of time."""
