"""The ledger: all that the user has said about messages and senders, in SQLite beside the model.

`file.py` opens it. `lessons.py` has a row for each lesson, and the rows' order decides a message's
label. Deliveries and hooks use this package, so nothing in it may import NumPy.
"""
