"""Plumbing that knows nothing of the API: JSON that keeps its spelling, errors, and lists that share storage."""
