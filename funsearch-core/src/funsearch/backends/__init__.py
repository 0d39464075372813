"""The built-in backends. Both are ordinary plugins, found through their entry points."""
