"""Works out the requests in pasted Python and TypeScript, without running any of it."""
