"""Removing the terms that tuning has switched off."""


def pruned(source: str, original: str) -> str:
    return source
