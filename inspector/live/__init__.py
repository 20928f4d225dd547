"""The network: sending, counting and recording."""
