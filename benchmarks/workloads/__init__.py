"""The rows of the table that `python -m benchmarks.speed` prints."""
