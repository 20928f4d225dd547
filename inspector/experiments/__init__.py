"""What samples of a request show: their tally, their rates, and the words that cause a behaviour. It never sends."""
