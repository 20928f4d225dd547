"""Textual screens and widgets. They display results and decide nothing about the API."""
