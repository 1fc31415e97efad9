"""The protocol of SpamAssassin's spamd."""
