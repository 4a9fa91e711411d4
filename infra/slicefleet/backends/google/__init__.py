"""Google Cloud, with the user's own Pulumi backend and credentials."""
