"""Maintainers' tools, run through the Makefile."""
