"""A request to what the model sees."""
