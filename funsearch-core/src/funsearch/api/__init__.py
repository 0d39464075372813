"""The public functions. The commands parse their options, call these, and print."""
