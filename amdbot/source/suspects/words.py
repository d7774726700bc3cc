"""The words of code and of errors, and how alike two texts are in them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from amdbot.config import knowledge

_IDENTIFIER = re.compile(r"[A-Za-z_]\w{0,99}(?:-\w{1,40}){0,10}", re.ASCII)
_PART = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*")
_COMMON = set(knowledge("suspects")["words"]["common"])


def identifiers(text: str) -> Counter[str]:
    """An option counts as the field of its name: `--page-size` as `page_size`."""
    return Counter(word.replace("-", "_").strip("_") for word in _IDENTIFIER.findall(text))


@lru_cache(maxsize=100_000)
def parts(identifier: str) -> tuple[str, ...]:
    """In lower case and in the singular, without the words that say nothing of a subject."""
    found = (part.lower() for part in _PART.findall(identifier))
    words = (word.removesuffix("s") if len(word) > 3 else word for word in found if word not in _COMMON)
    return tuple(word for word in words if len(word) > 1 and word not in _COMMON)


def is_compound(identifier: str) -> bool:
    """Such a name seldom means two things."""
    return len(identifier) > 5 and len(_PART.findall(identifier)) > 1 and bool(parts(identifier))


def subjects(words: Iterable[str]) -> Counter[str]:
    return Counter(part for word in words for part in parts(word))


class Corpus:
    """Texts as counts of words. A word tells the more, the fewer of them have it."""

    def __init__(self, texts: list[Counter[str]]) -> None:
        self._holders = Counter(word for text in texts for word in text)
        self._size = len(texts)
        self._vectors = [self._vector(text) for text in texts]

    def rarity(self, word: str) -> float:
        """1 for a word of one text alone, and near 0 for a word of all."""
        return math.log((self._size + 1) / max(self._holders[word], 1)) / math.log(self._size + 1)

    def likeness(self, query: Counter[str]) -> list[tuple[float, list[str]]]:
        """For each text: the cosine of tf-idf weights, and the shared words, the most telling first."""
        wanted = self._vector(Counter({word: n for word, n in query.items() if word in self._holders}))
        shares = [{w: wanted[w] * vector[w] for w in wanted if w in vector} for vector in self._vectors]
        return [(sum(share.values()), sorted(share, key=lambda w: (-share[w], w))) for share in shares]

    def _vector(self, text: Counter[str]) -> dict[str, float]:
        weights = {word: (1 + math.log(count)) * self.rarity(word) for word, count in text.items()}
        length = math.hypot(*weights.values()) or 1
        return {word: weight / length for word, weight in weights.items()}
