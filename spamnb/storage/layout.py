"""The constants of the file format, which docs/format.md describes."""

FORMAT = "spamnb"
VERSION = 1
INDEX_STRIDE = 256
"""`index` holds every 256th key, so that finding a token takes one short read.

`checks` holds a CRC of each such block of keys and counts, so that those reads can be trusted.
"""
