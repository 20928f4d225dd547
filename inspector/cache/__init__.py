"""The prompt cache: simulation, causes of misses and cost."""
