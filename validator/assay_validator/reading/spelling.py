"""The ways in which logs spell JSON: escaped, as HTML, or as Python and JavaScript print it."""

import html
import json
import re

QUOTES = r"""\\{0,7}["']|""|u'|&quot;|&#34;|\\x22|\\u0022|[\u201c\u201d]"""
"""What may stand for a quotation mark, as a pattern."""

_ESCAPED = re.compile(r"""\\(["'\\])""")
# A string that never ends is matched too. Otherwise each quote in it would begin another pass.
_LITERAL = re.compile(
    r""""(?:[^"\\]|\\.)*+"?|u?'((?:[^'\\]|\\.)*+)'?|(?<![\w.])([A-Za-z]\w*+)""", re.DOTALL
)
_WORDS = {"None": "null", "True": "true", "False": "false", "undefined": "null"}
_WORDS |= {word: word for word in _WORDS.values()}


def as_plain_json(text: str, quote: str) -> str:
    """`quote` is what stands around the keys. It is empty if they are bare."""
    while quote.startswith("\\") and quote[-1] in "\"'":
        text, quote = _ESCAPED.sub(r"\1", text), _ESCAPED.sub(r"\1", quote)
    if quote == '"':
        return text
    if quote in ("'", "u'", ""):
        # Python and JavaScript print objects so. A quote in the text before would be unpaired.
        start = text.index("{") if "{" in text else 0
        return text[:start] + _LITERAL.sub(_json_literal, text[start:])
    if quote.startswith("&"):
        return html.unescape(text)
    return text.replace(quote, '"').replace("\u201c", '"').replace("\u201d", '"')


def _json_literal(match: re.Match[str]) -> str:
    string, word = match.groups()
    if word is None:
        return match[0] if string is None else json.dumps(_ESCAPED.sub(r"\1", string))
    return _WORDS.get(word) or f'"{word}"'
