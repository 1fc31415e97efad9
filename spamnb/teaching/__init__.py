"""Change a saved model. A lesson is first a row in the ledger, and `unseen.py` then applies it."""
