"""Forms as data: their fields, and how their answers become JSON. The app only displays them."""
