"""Reads OpenTelemetry traces: the encodings of spans, the conventions that describe a call, and the calls in them."""
