"""A folder for the PYTHONPATH of workers in the sandbox."""
