"""The ankka-gate command, one module per subcommand."""
