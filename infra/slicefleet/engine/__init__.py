"""Running Pulumi: its process, events, state and locks, and recovery after a kill."""
