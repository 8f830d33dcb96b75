"""The command line. Each public module here is one command, named `command`."""
