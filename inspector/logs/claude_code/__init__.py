"""Claude Code's own files: transcripts, raw bodies and stream-json."""
