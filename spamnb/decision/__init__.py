"""The one decision: a message, its score and the ledger's senders give a verdict with its reason.

Every interface calls `decide.py`. Deliveries use this package, so nothing in it may import NumPy.
"""
