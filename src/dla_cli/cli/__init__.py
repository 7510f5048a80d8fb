"""The command line: one file a command. The only user of Typer and Rich."""
