"""What every kind of account does alike."""

from spamnb.sorting.accounts.access import Access, connected
from spamnb.sorting.accounts.account import MOVED_BY_SORT, Copy
from tests.sorting.users import a_ham


def test_a_message_is_added_and_then_moved_once_to_a_new_folder(user):
    with connected(account := Access(str(user.arguments[0]), "echo secret").account()):
        inbox, made = account.folders()[0], account.create_folder("Später/R&D")
        assert made in account.folders() and made.name.endswith("Später/R&D")
        account.add_to_inbox(raw := a_ham())
        ((key, flags),) = account.listing(inbox).flags.items()
        assert (flags, user.where(raw)) == (0, ["INBOX"])
        assert [account.move(Copy(inbox, key), made, False) for _ in range(2)] == [True, False]
        assert list(account.listing(made).flags.values()) == [MOVED_BY_SORT]
