"""The array beside what the model sees: its rows, their layout, and the widget that scrolls through them."""
