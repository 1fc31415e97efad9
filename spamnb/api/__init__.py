"""The jobs behind the commands, between the stages and the command line."""
