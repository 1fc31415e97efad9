"""One history for each model: what `filter`, `serve`, `learn`, `forget` and `sort` have done.

`record.py` adds to it and `reading.py` reads it. Neither takes a lock or needs NumPy.
"""
