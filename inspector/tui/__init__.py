"""The app: its main screen, keys, controllers and widgets. It displays results and decides nothing about the API."""
