"""Turns a request into what the model sees."""
