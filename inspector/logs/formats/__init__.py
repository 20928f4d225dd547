"""One module for each format that holds requests. HAR files and cassettes share `recorded_calls.py`."""
