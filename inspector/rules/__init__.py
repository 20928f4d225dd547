"""A request in its context to findings, one module per family of rules."""
