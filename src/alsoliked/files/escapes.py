"""Keep people's text as text in a spreadsheet and at a terminal."""

import re

# These patterns suit both Python and Polars.
# A cell that a spreadsheet would run. Apostrophes in front count too, so that adding one more
# can always be undone.
FORMULA = r"^'*[ \t\r\n]*[=+\-@]"
PLAIN_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"

# What the reader may take for something other than an id, unless an apostrophe stands before it.
# A null word is a missing value only where every other value is a whole number.
NULL_WORD = r"^(?:NULL|null|\\N|NaN|nan|None|NA|N/A|n/a|#N/A|<NA>)$"
ROUNDED = r"^[0-9](?:[.,][0-9]+)?E\+1[0-9]$"
SHEET_ERROR = r"^#(?:REF!|VALUE!|NAME\?|DIV/0!|NUM!)$"
TOTAL = (
    r"^(?i:(?:(?:grand|sub) ?)?(?:totals?|sum|summe|gesamt|totale|totaal)"
    r"(?: (?:g[eé]n[eé]ral|result|all|rows|sales))?\s*(?:\(.*\))?:?)$"
)
_MISTAKABLE = "|".join(pattern[1:] for pattern in (NULL_WORD, ROUNDED, SHEET_ERROR, TOTAL))
# A cell that loses its first apostrophe on reading. The group is what is left.
ESCAPED = f"^'({FORMULA[1:]}|'*(?:{_MISTAKABLE}))"

# Half of a surrogate pair is left out, as parsers disagree on it.
JSON_STRING = (
    r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?i:[0-9a-ce-f][0-9a-f]{3}|d[0-7][0-9a-f]{2})'
    r'|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))*"'
)

# Control codes, line separators, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with each control code spelt out, as in `\\x1b`."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def quoted(value: object) -> str:
    """A value from a file, fit to stand in a message."""
    text = str(value).strip()
    return f'"{printable(text[:60])}{"..." if len(text) > 60 else ""}"'
