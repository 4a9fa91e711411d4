"""From steps and hardware to speed and cost."""
