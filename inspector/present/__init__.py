"""Turns the results of an analysis into rows and sentences, for the app, the commands and the exports."""
