"""Tokens for the scripts that scikit-learn's token pattern cannot split into words."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence

logger = logging.getLogger(__name__)

# Each Chinese character has a meaning, so it is a token. In Japanese, a run of katakana is a word.
_CHARACTER = r"\u3005\u3007\u3041-\u3096\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KATAKANA = r"\u30a1-\u30fa\u30fc\uff66-\uff9f"
# Thai, Lao, Tibetan, Burmese and Khmer have letters but no spaces. Their tokens are overlapping runs of three.
_UNSPACED = r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u0f40-\u0fbc\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
# These scripts have spaces, but `\w` leaves out their combining marks and so breaks their words: accents that have
# no composed form, the vowels of Hebrew, Arabic, Syriac and Thaana, and the scripts of India and Sri Lanka.
_MARKED = (
    r"\u0300-\u036f\u0483-\u0487\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f\u0670"
    r"\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8\u06ea-\u06ed\u0711\u0730-\u074a\u07a6-\u07b0\u07eb-\u07f3"
    r"\u0900-\u0963\u0966-\u0df3"
)
# The zero-width joiner is part of many words in Sinhala, Marathi and Malayalam.
_LETTER = rf"(?:[{_MARKED}\u200d]|[^\W{_CHARACTER}{_KATAKANA}{_UNSPACED}])"
_WORD = rf"[{_KATAKANA}]{{2,}}|{_LETTER}{{2,}}"
# The group in the lookahead is the token. What follows it says how far to move on.
TOKEN_PATTERN = rf"(?=({_WORD}|[{_CHARACTER}]|[{_UNSPACED}]{{2,3}}))(?:{_WORD}|.)"
#: The same tokens without a regular expression. For each kind of character: its class, the fewest that make a
#: token, and the width of the window that moves along a run of them, or 0 where the whole run is one token.
RUNS = ((f"[{_KATAKANA}]", 2, 0), (_LETTER, 2, 0), (f"[{_CHARACTER}]", 1, 1), (f"[{_UNSPACED}]", 2, 3))
# A few foreign names in a corpus do not change how it is split.
MIN_SHARE = 0.01
MIN_SHARE_FOR_PAIRS = 0.25


def token_pattern_for(documents: Sequence[str], lower_case: bool = True) -> str | None:
    """Return a pattern for these documents, or None if the usual one suits them.

    >>> re.findall(token_pattern_for(["吉他"]), "我的Fender吉他, ギター")
    ['我', '的', 'Fender', '吉', '他', 'ギター']
    """
    foreign = (text.lower() if lower_case else text for text in documents if not text.isascii())
    texts = (unicodedata.normalize("NFC", text) for text in foreign)
    if _count(f"[{_CHARACTER}{_KATAKANA}{_UNSPACED}{_MARKED}]", texts) <= MIN_SHARE * len(documents):
        return None
    logger.info(
        "Some documents are in a script without spaces or with combining marks, so the tokens are chosen for it."
    )
    return TOKEN_PATTERN


def are_in_characters(documents: Sequence[str]) -> bool:
    """Whether many documents are Chinese or Japanese, in which most words are a pair of tokens."""
    return _count(f"[{_CHARACTER}]{{2}}", documents) > MIN_SHARE_FOR_PAIRS * len(documents)


def _count(pattern: str, texts: Iterable[str]) -> int:
    return sum(not text.isascii() and bool(re.search(pattern, text)) for text in texts)
