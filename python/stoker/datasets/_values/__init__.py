"""From Python's values to what the core can write, and back."""
