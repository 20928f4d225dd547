"""Fits the token estimator. docs/token-estimates.md gives the steps."""
