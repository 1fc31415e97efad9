"""Run `make bench`, or one part of it: `python -m benchmarks.speed`."""
