"""The model file: its format, atomic replacement and the writers' lock."""
