"""Rewrites a log so that it can be shared: the same structure and the same diagnosis, without its content."""
