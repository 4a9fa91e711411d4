"""The command line. Nothing outside this folder imports Typer or Rich, or prints."""
