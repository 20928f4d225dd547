"""Which request continues which, and what passes from one to the next: thinking, replies and the debugger's edits."""
