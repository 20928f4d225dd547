"""Sends one request through the SDK."""
