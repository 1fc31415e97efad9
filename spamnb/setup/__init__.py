"""Setting up procmail, maildrop, Dovecot and Postfix."""
