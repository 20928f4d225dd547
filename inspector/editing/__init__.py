"""A draft request: edits, fixes, undo, saving and export."""
