"""GKE's limits that more than one part must know ("Quotas and limits")."""

OPERATIONS_AT_ONCE = 100
"""On one cluster."""

MANY_SLICES = 8
"""Removing more than this at once is a caution in `plan`, and needs consent in a new stack."""
