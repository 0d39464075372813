"""The run store: one SQLite file. All SQL lives here."""
