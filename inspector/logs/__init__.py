"""Reads files, folders and pipes into exchanges. `log.py` opens them, and `registry.py` lists the formats."""
