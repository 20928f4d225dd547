"""One module for each group of keys on the main screen."""
