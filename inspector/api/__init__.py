"""The API's vocabulary: requests, messages, exchanges, models and token estimates."""
