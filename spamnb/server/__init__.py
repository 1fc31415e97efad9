"""A server for the clients of SpamAssassin's spamd, and a milter for Postfix."""
