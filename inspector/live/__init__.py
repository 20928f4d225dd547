"""Calls as they happen: sending, recording, holding and editing them, with the API or with the simulator."""
