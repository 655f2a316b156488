"""Keep people's text as text in a spreadsheet and at a terminal."""

import re

# A cell that a spreadsheet would run. Apostrophes in front count too, so that adding one more
# can always be undone. Both patterns suit Python and Polars.
FORMULA = r"^'*[ \t\r\n]*[=+\-@]"
ESCAPED_FORMULA = r"^'('*[ \t\r\n]*[=+\-@])"
PLAIN_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"

# Control codes, line separators, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with each control code spelt out, as in `\\x1b`."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def quoted(value: object) -> str:
    """A value from a file, fit to stand in a message."""
    text = str(value).strip()
    return f'"{printable(text[:60])}{"..." if len(text) > 60 else ""}"'
