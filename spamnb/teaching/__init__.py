"""Change a saved model: one writer at a time, the lessons that wait, and earlier models."""
