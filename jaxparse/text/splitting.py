"""English sentence and word splitting by sentencex and nltk, with no character changed."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, groupby, pairwise

from jaxparse.syntax import Sentence

# nltk knows contractions and quotes only by their straight marks. Lengths must stay the same.
_STRAIGHT = str.maketrans("’“”", '\'""')


@cache
def _tokenizer() -> Callable[[str], list[str]]:
    from nltk.tokenize import NLTKWordTokenizer  # Slow to import, and tokens do not need it.

    return NLTKWordTokenizer().tokenize


def split_words(text: str) -> list[str]:
    """Splits one sentence in the Penn Treebank's way. Only white space is lost."""
    straight = text.translate(_STRAIGHT)
    original, seen = "".join(text.split()), "".join(straight.split())
    words, place = [], 0
    for token in _tokenizer()(straight):
        # nltk rewrites quotation marks, so its tokens only say how long each word is.
        size = 1 if token in ("``", "''") and seen[place] == '"' else len(token)
        words.append(original[place : place + size])
        place += size
    return words


def split_text(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    """Yields the sentences of running text. A blank line ends one; a line break does not."""
    import sentencex

    for blank, group in groupby(enumerate(lines, 1), lambda item: not item[1].strip()):
        if blank:
            continue
        numbers, paragraph = zip(*group, strict=True)
        text = " ".join(paragraph)
        line_ends = list(accumulate(len(line) + 1 for line in paragraph))
        found = sentencex.get_sentence_boundaries("en", text)
        cuts = sorted({0, len(text), *(boundary["start_index"] for boundary in found)})
        for start, end in pairwise(cuts):
            if piece := text[start:end].lstrip():
                line = numbers[bisect_right(line_ends, end - len(piece))]
                yield Sentence(split_words(piece), origin=f"{name}, line {line}")
