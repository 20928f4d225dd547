"""The rules on what went wrong in an agent's run: how its replies ended, what it called and what came back."""
