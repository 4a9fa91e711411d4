"""The tokens of those components that are looked for in a state."""

CLUSTER_COMPONENT = "slicefleet:index:Cluster"
SLICE_GROUP = "slicefleet:index:SliceGroup"
DELETION_GUARD = "slicefleet:index:DeletionGuard"
