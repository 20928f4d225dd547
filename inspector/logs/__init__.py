"""Files to exchanges, one module per format."""
