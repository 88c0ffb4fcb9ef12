"""EVALB's settings, and its `.prm` files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from jaxparse.errors import JaxparseError


@dataclass(frozen=True)
class Parameters:
    """What a `.prm` file says. The two mappings take each item to the first that it equals."""

    name: str
    labelled: bool = True
    cutoff_length: int = 40
    max_errors: int = 10
    delete_labels: frozenset[str] = frozenset()
    delete_for_length: frozenset[str] = frozenset()
    quote_labels: frozenset[str] = frozenset()
    equal_labels: Mapping[str, str] = field(default_factory=dict)
    equal_words: Mapping[str, str] = field(default_factory=dict)

    def label_class(self, label: str) -> str:
        return self.equal_labels.get(label, label)

    def word_class(self, word: str) -> str:
        return self.equal_words.get(word, word)


COLLINS = Parameters(
    "COLLINS.prm",
    delete_labels=frozenset({"TOP", "-NONE-", ",", ":", "``", "''", "."}),
    delete_for_length=frozenset({"-NONE-"}),
    equal_labels={"PRT": "ADVP"},
)

_NUMBERS = {"LABELED": "labelled", "CUTOFF_LEN": "cutoff_length", "MAX_ERROR": "max_errors"}
_SETS = {
    "DELETE_LABEL": "delete_labels",
    "DELETE_LABEL_FOR_LENGTH": "delete_for_length",
    "QUOTE_LABEL": "quote_labels",
}
_PAIRS = {"EQ_LABEL": "equal_labels", "EQ_WORD": "equal_words"}


def parse_parameters(lines: Iterable[str], name: str) -> Parameters:
    """Reads the lines of a `.prm` file."""
    found: dict[str, Any] = {}
    for number, line in enumerate(lines, 1):
        match line.split():
            case [] | ["DEBUG", _]:
                pass
            case [first, *_] if first.startswith("#"):
                pass
            case [key, value] if key in _NUMBERS and value.isdecimal():
                found[_NUMBERS[key]] = int(value)
            case [key, label] if key in _SETS:
                found[_SETS[key]] = found.get(_SETS[key], frozenset()) | {label}
            case [key, first, second] if key in _PAIRS:
                classes = found.setdefault(_PAIRS[key], {})
                kept, merged = classes.get(first, first), classes.get(second, second)
                members = [item for item, leader in classes.items() if leader == merged]
                classes.update(dict.fromkeys([merged, *members], kept))
            case _:
                raise JaxparseError(
                    f"{name}, line {number}: expected an EVALB setting such as "
                    f"'DELETE_LABEL TOP', not {line[:60]!r}"
                )
    return Parameters(name, **found)
