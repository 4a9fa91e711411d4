"""Where a stack runs: on Google Cloud, or in the sandbox."""
