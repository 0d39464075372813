"""Finding plugins, and calling a problem's hooks."""
