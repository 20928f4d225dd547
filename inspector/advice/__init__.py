"""What would have made a log cheaper: remedies that rewrite it, and a replay that prices each."""
