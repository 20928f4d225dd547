"""Where the tokens and the money went: in one request, in a log, and in a history of sessions."""
