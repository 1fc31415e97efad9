"""The text and links of PDF and office documents, which a process of their own reads.

`process.py` is the side that asks, and `child.py` the side that reads.
"""
