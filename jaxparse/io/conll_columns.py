"""Faults in the columns of a CoNLL file that do not keep it from being read."""

import re
from collections.abc import Iterator

from jaxparse.io.conll import COLUMNS, Entry
from jaxparse.io.lines import Fault
from jaxparse.syntax.conll import ABSENT

_MAY_HOLD_SPACES = ("FORM", "LEMMA", "MISC")
# The columns that each kind of row leaves unspecified, by the mark in its ID.
_UNSPECIFIED = {"-": ("a range", COLUMNS[2:9]), ".": ("an empty node", ("HEAD", "DEPREL"))}

_VALUE = "[A-Z0-9][A-Za-z0-9]*"
_FEATURE = re.compile(rf"({_VALUE}(?:\[[a-z0-9]+\])?)=({_VALUE}(?:,{_VALUE})*)")
_ENHANCED = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?):[a-z]+(?::[^:\s]+)*")
_FORMS = {
    "UPOS": (re.compile("[A-Z]+"), "capital letters"),
    "DEPREL": (re.compile("[a-z]+(?::[a-z]+)?"), "small letters, with at most one subtype"),
}


def column_faults(entry: Entry, *, universal: bool) -> Iterator[Fault]:
    """Checks each row of ten columns; if `universal`, also by the rules that CoNLL-X lacks."""
    nodes = {"0"} | {line.partition("\t")[0] for line in entry.lines}
    started = False
    for number, line in enumerate(entry.lines, entry.line):
        fields = line.split("\t")
        if line[0] == "#":
            if started:
                yield Fault(number, f"a comment inside a sentence: {line!r:.70}")
            continue
        started = True
        if len(fields) == len(COLUMNS):
            row = dict(zip(COLUMNS, fields, strict=True))
            causes = [*_layout(row), *(_universal(row, nodes) if universal else ())]
            yield from (Fault(number, cause) for cause in causes)


def _layout(row: dict[str, str]) -> Iterator[str]:
    for name, value in list(row.items())[1:]:
        if not value and name != "FORM":  # The reader has that one.
            yield f"{name} is empty; write {ABSENT} for no value"
        elif value != value.strip(" ") or "  " in value:
            yield f"{name} has a space at one end, or two in a row: {value!r:.40}"
        elif " " in value and (
            name not in _MAY_HOLD_SPACES or (name == "FORM" and "-" in row["ID"])
        ):
            yield f"{name} holds a space: {value!r:.40}"
    for mark, (kind, names) in _UNSPECIFIED.items():
        if mark in row["ID"][1:]:
            for name in names:
                if row[name] != ABSENT and (name, row[name]) != ("FEATS", "Typo=Yes"):
                    yield f"{kind} must have {ABSENT} for {name}, not {row[name]!r:.40}"


def _universal(row: dict[str, str], nodes: set[str]) -> Iterator[str]:
    given = {name: value for name, value in row.items() if value not in (ABSENT, "")}
    for name, (form, wanted) in _FORMS.items():
        if name in given and not form.fullmatch(given[name]):
            yield f"{name} must be in {wanted}, not {given[name]!r:.40}"
    if "FEATS" in given and (problem := _features(given["FEATS"].split("|"))):
        yield f"FEATS {problem}: {given['FEATS']!r:.70}"
    if "DEPS" in given and (problem := _enhanced(given["DEPS"].split("|"), row["ID"], nodes)):
        yield f"DEPS {problem}: {given['DEPS']!r:.70}"


def _features(items: list[str]) -> str | None:
    pairs = [match.groups() for item in items if (match := _FEATURE.fullmatch(item))]
    if len(pairs) < len(items):
        return "must be like Name=Value|Name=Value"
    lists = [[name for name, _ in pairs], *(values.split(",") for _, values in pairs)]
    if any(len(set(each)) < len(each) for each in lists):
        return "repeats a name or a value"
    if any(each != sorted(each, key=str.lower) for each in [items, *lists[1:]]):
        return "must be in alphabetical order"
    return None


def _enhanced(items: list[str], own: str, nodes: set[str]) -> str | None:
    heads = [match[1] for item in items if (match := _ENHANCED.fullmatch(item))]
    if len(heads) < len(items):
        return "must be like 2:nsubj|4:obj"
    if own in heads or not nodes.issuperset(heads):
        return "must name other nodes of the sentence as heads"
    if heads != sorted(heads, key=lambda head: [*map(int, head.split("."))]):
        return "must be in the order of its heads"
    return None
