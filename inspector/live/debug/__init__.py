"""Holds an agent's calls, and carries the user's edits forward."""
