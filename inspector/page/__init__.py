"""Self-contained HTML pages: one request, a whole log, or a course."""
