"""What `status`, `log` and `undo` find out about accounts, with no connection."""
