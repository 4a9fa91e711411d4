"""The one model of a node pool, and the one table of its fields. No Pulumi is imported here."""
