"""One history for each model: what `filter`, `serve` and `sort` have done with mail, and failures.

`record.py` adds to it, with no lock and no NumPy. `reading.py` joins it with the ledger's lessons.
"""
