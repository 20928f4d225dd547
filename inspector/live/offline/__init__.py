"""Answers in place of the API, and keeps calls from reaching it."""
