"""One request, or two side by side: the array, and what the model sees."""
