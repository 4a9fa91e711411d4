"""What each trainer prints."""
