"""The two sides of a view as rows, whatever draws them: what each row holds, and what is said about it."""
