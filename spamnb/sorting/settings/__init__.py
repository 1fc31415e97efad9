"""What the user asks of `sort`: on the command line, and in accounts.toml."""
