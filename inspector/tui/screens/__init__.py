"""What opens over the main screen, or in place of it."""
