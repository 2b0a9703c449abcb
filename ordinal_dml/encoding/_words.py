"""Cut text of any script into words."""

import functools
import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana and Chinese characters, which take no spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED += "\uf900-\ufaff\U00020000-\U0003ffff"
# Beyond this, no script has marks or symbols.
_LAST_CODE_POINT = 0x1FFFF


@functools.cache
def _word() -> re.Pattern[str]:
    """Python's own word pattern would cut Hindi at every vowel, which is a mark."""
    kinds: dict[str, list[str]] = {"M": [], "S": []}
    for character in map(chr, range(0x80, _LAST_CODE_POINT)):
        kinds.get(unicodedata.category(character)[0], []).append(character)
    marks, symbols = (_as_ranges(kinds[kind]) for kind in "MS")
    letter = rf"[^\W{_UNSPACED}]"
    return re.compile(
        rf"{letter}+(?:[{marks}]+{letter}*)*|(?=\w)[{_UNSPACED}][{marks}]*|[{symbols}]"
    )


def _as_ranges(characters: list[str]) -> str:
    points = set(map(ord, characters))
    starts = sorted(point for point in points if point - 1 not in points)
    ends = sorted(point for point in points if point + 1 not in points)
    return "".join(f"{chr(a)}-{chr(b)}" for a, b in zip(starts, ends, strict=True))


def words_of(text: str) -> list[str]:
    """List a text's words. An emoji is one, and so is a character of Chinese."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return re.findall(r"\w+", text) if text.isascii() else _word().findall(text)


def length_in_words(text: str) -> float:
    """Count what spaces set apart, so that an address or a code is one word."""
    n_unspaced = len(re.findall(f"[{_UNSPACED}]", text))
    chunks = (chunk for chunk in text.split() if words_of(chunk))
    # Three characters are as likely a name as a phrase.
    return max(sum(1 for _ in chunks), 0.75 * n_unspaced)
