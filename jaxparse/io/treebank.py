"""Treebank files as normalised sentences, with an account of everything left out."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from jaxparse.errors import JaxparseError
from jaxparse.io import brackets, conll
from jaxparse.io.formats import treebank_structure
from jaxparse.io.lines import Fault, PathLike, read_lines
from jaxparse.syntax import Sentence
from jaxparse.syntax.normalisation import Normalisation, NormalisationName, normalise
from jaxparse.syntax.sentence import Structure

log = logging.getLogger(__name__)


@dataclass
class TreebankReader:
    """Reads one source, bracketed or CoNLL, and remembers what it left out.

    Attributes:
        name: The source's name in messages.
        normalisation: A named setting or your own.
        skip_bad: Whether to go on past malformed trees instead of raising.
        several_roots: Whether a gold dependency tree may have more than one root.
        malformed: The trees that were skipped.
        wordless: The lines of trees with no word left after normalising.
        dropped: How many leaves normalising removed, by tag.
    """

    name: str
    normalisation: Normalisation | NormalisationName = "auto"
    skip_bad: bool = False
    several_roots: bool = False
    malformed: list[brackets.Entry | conll.Entry] = field(default_factory=list, init=False)
    wordless: list[int] = field(default_factory=list, init=False)
    dropped: Counter[str] = field(default_factory=Counter, init=False)

    def entries(self, lines: Iterable[str]) -> Iterator[brackets.Entry]:
        """Yields the sound trees as stored, and the blank lines."""
        return self._sound(brackets.scan(lines))

    def _sound[E: (brackets.Entry, conll.Entry)](self, entries: Iterable[E]) -> Iterator[E]:
        for entry in entries:
            if not entry.faults:
                yield entry
            elif self.skip_bad:
                self.malformed.append(entry)
            else:
                fault = self.describe(entry.faults[0])
                allow = "--several_roots (--data.several_roots) allows that; "
                raise JaxparseError(
                    f"{fault}. {allow * ('several roots' in fault)}`jaxparse check` lists every "
                    "fault; --skip_bad (in training, --data.skip_bad) leaves such trees out"
                )

    def all_sentences(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """Yields a sentence for each sound tree, even if it has no words."""
        for line, stored, _ in self.entries(lines):
            if stored is None:
                continue
            tree = normalise(stored, self.normalisation)
            if len(tree.words) < len(stored.words):
                self.dropped += Counter(stored.tags) - Counter(tree.tags)
            if not tree.words:
                self.wordless.append(line)
            yield Sentence.from_tree(tree, f"{self.name}, line {line}")

    def sentences(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """Yields the sentences that have words, then logs what was left out."""
        yield from (sentence for sentence in self.all_sentences(lines) if sentence.words)
        self.warn()

    def conll_sentences(self, lines: Iterable[str], *, gold: bool) -> Iterator[Sentence]:
        """Yields the sentences of CoNLL lines. Only if `gold` must their heads form trees."""
        entries = conll.scan(lines, self.name, gold=gold, several_roots=self.several_roots)
        yield from (entry.sentence for entry in self._sound(entries) if entry.sentence)
        self.warn()

    def lines_of(self, structure: Structure, lines: Iterable[str]) -> Iterator[str]:
        """The same lines, unless they plainly hold the other kind of tree."""
        found, lines = treebank_structure(self.name, lines)
        if found not in (structure, None):
            wanted = "CoNLL-U" if structure == "dependency" else "brackets"
            raise JaxparseError(
                f"{self.name}: holds {found} trees; expected {structure} trees, in {wanted}"
            )
        return lines

    def describe(self, fault: Fault) -> str:
        return f"{self.name}, line {fault.line}: {fault.cause}"

    def warn(self) -> None:
        """Logs the trees that were left out, and why."""
        if self.malformed:
            log.warning("%s: skipped %d malformed tree(s)", self.name, len(self.malformed))
            for entry in self.malformed:
                log.warning("%s", self.describe(entry.faults[0]))
        if self.wordless:
            log.warning(
                "%s: trees left out for having no words: %s", self.name, self.describe_wordless()
            )
        if self.dropped:
            log.info("%s: empty or markup leaves removed: %s", self.name, self.describe_dropped())

    def describe_wordless(self) -> str:
        return _with_examples(len(self.wordless), [f"line {line}" for line in self.wordless[:4]])

    def describe_dropped(self) -> str:
        common = [f"{count} {tag}" for tag, count in self.dropped.most_common(4)]
        return _with_examples(self.dropped.total(), common)


def _with_examples(count: int, examples: list[str]) -> str:
    shown = [*examples[:3], "..."] if len(examples) > 3 else examples
    return f"{count} ({', '.join(shown)})" if count else "0"


def read_treebank(
    path: PathLike,
    *,
    normalisation: Normalisation | NormalisationName = "auto",
    skip_bad: bool = False,
    gold: bool = True,
    several_roots: bool = False,
) -> list[Sentence]:
    """Reads a bracketed, CoNLL-U or CoNLL-X file, gzipped or not.

    Args:
        normalisation: For bracketed trees. Those left with no words are left out, with a warning.
        skip_bad: Whether to leave out malformed trees, with a warning, instead of raising.
        gold: Whether a CoNLL file's heads must form trees. A file that is to be parsed needs none.
        several_roots: Whether those trees may have more than one root.
    """
    reader = TreebankReader(os.fspath(path), normalisation, skip_bad, several_roots)
    structure, lines = treebank_structure(reader.name, read_lines(path))
    if structure == "dependency":
        return list(reader.conll_sentences(lines, gold=gold))
    return list(reader.sentences(lines))
