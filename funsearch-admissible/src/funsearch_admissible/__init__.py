"""Admissible sets. The modules `plain` and `symmetric` are the two problems."""
