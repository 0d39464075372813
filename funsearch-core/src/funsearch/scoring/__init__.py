"""Scoring programs: a pool of workers, each a fork server that runs one confined child for each program."""
