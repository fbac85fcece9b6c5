"""The application: the command line, its configuration, console output and the report."""
