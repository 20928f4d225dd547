"""Which request continues which, and where each thinking block came from."""
