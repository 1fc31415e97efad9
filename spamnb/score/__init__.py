"""The default score: `total.py` adds up its blocks, and `constants.py` has every number.

Only `calibration.py` needs NumPy. The rest works on one message's floats, as `filter` has them,
or on arrays for many. docs/models.md gives the formulas.
"""
