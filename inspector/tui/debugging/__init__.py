"""The app as a debugger: the calls of a running agent, held, edited and sent on."""
