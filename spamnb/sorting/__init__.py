"""`spamnb sort`: file an account's new mail, and learn from what its owner moves.

`launcher.py` connects and starts each run, and `sorter.py` takes that run through the `steps/`.
Their decisions are the pure functions in `rules/`, about the values in `message.py`. `accounts/`
talks to stores, and `state/` remembers what was seen there. Lessons go to the model's ledger.
"""
