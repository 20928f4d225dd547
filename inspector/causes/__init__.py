"""Searches a request for the words that cause a behaviour. It is handed its samples, and never sends."""
