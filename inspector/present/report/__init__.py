"""Words how the requests of a log fared. Start at `how_it_fared.py`."""
