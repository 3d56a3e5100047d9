"""Reports, as text and for a notebook."""

import re

# Control characters, line separators, overrides of the direction of text, and lone surrogates.
_UNPRINTED = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """On one line, and with nothing that would command a terminal."""
    return _UNPRINTED.sub(" ", text)
