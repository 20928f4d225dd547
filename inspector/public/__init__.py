"""The Python API. Users reach it through the names in `inspector.__all__`."""
