"""The guided lessons and the code that reads and judges them."""
