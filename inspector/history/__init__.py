"""Exchanges to conversations: what continues what, and which request produced each thinking block."""
