"""Titles as people type them: in any case, with no accents, and with the article first."""

import re
import unicodedata

_ARTICLES = "the|an?|l[ae]s?|l'|il|lo|el|los|une?|una|der|die|das|eine?|het"
# As in "Matrix, The (1999)" and "Postman, The (Postino, Il)".
_ARTICLE_LAST = re.compile(rf"(^|\()([^()]+), ({_ARTICLES})(?= ?[():]|$)")
# Latin and Greek accents alone: in other scripts a combining mark makes another letter.
_PLAIN = {
    **dict.fromkeys(range(0x300, 0x370)),
    **str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe"}),
    **str.maketrans("\N{LATIN SMALL LETTER DOTLESS I}\N{RIGHT SINGLE QUOTATION MARK}", "i'"),
}


def unaccented(text: str) -> str:
    """In lower case too."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", apart.translate(_PLAIN))


def article_first(title: str) -> str:
    """Of a title in lower case."""
    return _ARTICLE_LAST.sub(_moved, title) if ", " in title else title


def _moved(match: re.Match[str]) -> str:
    start, name, article = match.groups()
    return start + article + ("" if article.endswith("'") else " ") + name


def as_typed(title: str) -> str:
    return article_first(unaccented(title))
