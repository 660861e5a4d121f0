"""Tokens for the scripts that scikit-learn's token pattern cannot split into words."""

import logging
import re
from collections.abc import Sequence

logger = logging.getLogger(__name__)

# Each Chinese character has a meaning, so it is a token. In Japanese, a run of katakana is a word.
_CHARACTER = r"\u3005\u3041-\u3096\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KATAKANA = r"\u30a1-\u30fa\u30fc\uff66-\uff9f"
# Thai, Lao, Tibetan, Burmese and Khmer have letters but no spaces. Their tokens are overlapping runs of three.
_UNSPACED = r"\u0e01-\u0e4e\u0e81-\u0ecd\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3"
# The scripts of India and Sri Lanka have spaces, but `\w` leaves out their vowel signs and so breaks their words.
_INDIC = r"\u0900-\u0963\u0966-\u0df3"
_WORD = rf"[{_KATAKANA}]{{2,}}|(?:[{_INDIC}]|[^\W{_CHARACTER}{_KATAKANA}{_UNSPACED}]){{2,}}"
# The group in the lookahead is the token. What follows it says how far to move on.
_TOKEN_PATTERN = rf"(?=({_WORD}|[{_CHARACTER}]|[{_UNSPACED}]{{2,3}}))(?:{_WORD}|.)"
# A few foreign names in a corpus do not change how it is split.
MIN_SHARE = 0.01


def token_pattern_for(documents: Sequence[str]) -> str | None:
    """Return a pattern for these documents, or None if the usual one suits them.

    >>> re.findall(token_pattern_for(["吉他"]), "我的Fender吉他, ギター")
    ['我', '的', 'Fender', '吉', '他', 'ギター']
    """
    search = re.compile(f"[{_CHARACTER}{_KATAKANA}{_UNSPACED}{_INDIC}]").search
    if sum(not text.isascii() and bool(search(text)) for text in documents) <= MIN_SHARE * len(documents):
        return None
    logger.info(
        "Some documents are in a script without spaces or with vowel signs, so the tokens are chosen for it."
    )
    return _TOKEN_PATTERN
