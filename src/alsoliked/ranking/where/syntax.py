"""The grammar of a condition, and messages that point at a mistake in one."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

from alsoliked.errors import InputError
from alsoliked.files.escapes import printable
from alsoliked.ranking.parameters import MAX_WHERE_LENGTH, MAX_WHERE_NESTING

if TYPE_CHECKING:
    from lark import Lark

_GRAMMAR = r"""
?either: both ("or"i both)*
?both: negation ("and"i negation)*
?negation: NOT negation -> negated | test
?test: sum
    | sum COMPARISON sum -> comparison
    | sum [NOT] IN sum -> membership
    | sum [NOT] BETWEEN sum "and"i sum -> between
    | sum "is"i [NOT] NULL -> missing
?sum: product (SIGN product)*
?product: atom (TIMES atom)*
?atom: NAME | QUOTED_NAME | ITEM_FIELD | VALUE | NUMBER | TEXT | TRUE | FALSE | TODAY
    | SIGN atom -> signed
    | OPEN [either ("," either)*] ")" -> brackets
    | SQUARE [either ("," either)*] "]" -> brackets

NOT: "not"i
IN: "in"i
BETWEEN: "between"i
NULL: "null"i
TRUE: "true"i
FALSE: "false"i
TODAY: "today"i
OPEN: "("
SQUARE: "["
SIGN: /[+-]/
TIMES: /[*\/]/
COMPARISON: /<=|>=|<>|!=|==|[<>=]/
ITEM_FIELD.2: /item\.([^\W\d]\w*|`[^`]+`)/i
NAME: /[^\W\d]\w*/i
QUOTED_NAME: /`[^`]+`/
VALUE: /:[^\W\d]\w*/
NUMBER: /[0-9]+(\.[0-9]*)?|\.[0-9]+/
TEXT: /'(?:[^']|'')*'|"(?:[^"]|"")*"/
%ignore /\s+/
"""
_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
_NESTING = ("brackets", "negated", "signed")
_AROUND = 40


class Condition(NamedTuple):
    text: str
    tree: Any
    """Lark's. Read a token by `spelling`: the tree is shared by texts that differ in digits."""
    token_types: frozenset[str]

    def spelling(self, token: Any) -> str:
        return self.text[token.start_pos : token.end_pos]

    @property
    def value_names(self) -> list[str]:
        tree = self.tree
        tokens: Any = [tree] if isinstance(tree, str) else tree.scan_values(lambda token: token)
        return [self.spelling(token)[1:] for token in tokens if token.type == "VALUE"]

    def mistake(self, node: Any, problem: str) -> InputError:
        """An error that points at the start of a token or a tree."""
        while not isinstance(node, str):
            node = node.children[0]
        return _mistake(self.text, node.start_pos, problem)  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> Condition:
    if len(text) > MAX_WHERE_LENGTH:
        raise InputError(
            f"where is {len(text):,} characters long, and {MAX_WHERE_LENGTH:,} is the most. "
            "Put long lists in values, as in brand in :brands."
        )
    try:
        return Condition(text, *_tree(text.translate(_DIGITS_ALIKE)))
    except _Unreadable as error:
        raise _mistake(text, *error.args) from None


class _Unreadable(Exception):
    """A place, and what is wrong there."""


@functools.lru_cache(maxsize=256)
def _tree(text: str) -> tuple[Any, frozenset[str]]:
    from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken

    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise _Unreadable(error.pos_in_stream, _stray(error.char)) from None
    except UnexpectedToken as error:
        place = len(text.rstrip()) if error.token.type == "$END" else error.token.start_pos
        raise _Unreadable(place, _unexpected(error.token.type, error.expected)) from None
    token_types, waiting = set(), list[tuple[Any, int]]([(tree, 0)])
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, Token):
            token_types.add(node.type)
        elif isinstance(node, Tree):
            if (depth := depth + (node.data in _NESTING)) > MAX_WHERE_NESTING:
                problem = f"brackets and nots may nest {MAX_WHERE_NESTING} deep, and no more."
                raise _Unreadable(node.children[0].start_pos, problem)  # type: ignore[union-attr]
            waiting += [(child, depth) for child in node.children]
    return tree, frozenset(token_types)


@functools.cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="either", parser="lalr", lexer="basic")


def _stray(character: str) -> str:
    if character in "'\"`":
        return "this quote is never closed. Within text, write a quote twice."
    if character in "\u2018\u2019\u201c\u201d":
        return "this quote is curly. Use a straight one."
    if character in "&|!":
        return "write and, or and not as words."
    return "this sign has no meaning here. Put text in 'quotes', and an odd name in `backticks`."


def _unexpected(token_type: str, expected: set[str]) -> str:
    if token_type == "NULL":
        return 'for a missing value, write "is null" or "is not null".'
    if "NAME" in expected:
        return "a field or a value should come here."
    if "NULL" in expected:
        return '"is" goes with "null" or "not null". To compare, use =.'
    if token_type == "$END":
        return "it ends too soon. Is a bracket open?"
    return (
        'a comparison, "and" or "or" should come here. Put text and dates in \'quotes\', and a '
        "name with spaces in `backticks`."
    )


def _mistake(text: str, place: int, problem: str) -> InputError:
    start = max(0, place - _AROUND)
    before, after = map(printable, (text[start:place], text[place : place + _AROUND]))
    lines = before + after, " " * len(before) + "^"
    return InputError(
        "\n    ".join([f"where, at character {place + 1}: {printable(problem)}", *lines])
    )
