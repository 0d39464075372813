"""Keeping keys out of the store, the log and the prompts, even if a server sends one back."""

import os
import re
from collections.abc import Iterable

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_|$)")
# Shorter values are placeholders such as "none", and replacing them would damage programs.
_SHORTEST_SECRET = 8


class Redactor:
    def __init__(self, variables: Iterable[str | None] = ()) -> None:
        names = {*filter(None, variables), *filter(_SECRET_VARIABLE.search, os.environ)}
        values = {os.environ.get(name, "").strip() for name in names}
        secrets = [value for value in values if len(value) >= _SHORTEST_SECRET and not value.isdigit()]
        self._secrets = sorted(secrets, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        """The text without secrets, and without lone surrogates, which cannot be stored."""
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text.encode(errors="replace").decode()
