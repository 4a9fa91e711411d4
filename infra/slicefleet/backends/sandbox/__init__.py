"""A rehearsal: the real Pulumi engine and program, over a stand-in for the cloud."""
