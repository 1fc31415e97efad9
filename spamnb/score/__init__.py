"""The default score and the verdict. Only `meaning.py` needs NumPy, so `filter` shares the rest."""
