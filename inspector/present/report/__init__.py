"""How the requests of a log fared."""
