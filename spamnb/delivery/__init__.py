"""Setting up procmail, maildrop and Dovecot."""
