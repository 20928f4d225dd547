"""Sees an agent's calls on their way, and logs them."""
