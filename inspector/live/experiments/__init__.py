"""Draws many samples of a request within a budget, and says what their counts support."""
