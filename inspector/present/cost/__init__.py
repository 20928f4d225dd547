"""Words where the context and the money went."""
