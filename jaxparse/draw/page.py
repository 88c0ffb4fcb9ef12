"""An HTML page of pictures that compares parses with gold trees, the worst sentence first."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, tostring

from jaxparse.draw.canvas import shown
from jaxparse.draw.picture import picture
from jaxparse.metrics.verdicts import count_errors
from jaxparse.syntax import Sentence

_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em; color: #222; background: white }
h1 { font-size: 1.4em }
h2 { font-size: 1em; margin: 2em 0 .3em; padding-top: 1em; border-top: 1px solid #ccc }
div { overflow-x: auto }
"""


def to_html(
    title: str, sentences: Mapping[int, tuple[Mapping[str, Sentence], Sentence | None]], limit: int
) -> str:
    """A page that needs no script and no other file.

    Args:
        sentences: By each one's number, its titled parses, and its gold trees or None.
        limit: How many to show: those with the most errors, and among equals the first.
    """
    errors = {
        number: sum(count_errors(parse, gold) for parse in parses.values()) if gold else 0
        for number, (parses, gold) in sentences.items()
    }
    judged = any(
        gold and ((parse.tree and gold.tree) or (parse.heads and gold.heads))
        for parses, gold in sentences.values()
        for parse in parses.values()
    )
    summary = f"{min(limit, len(errors)):,} of {len(errors):,} sentences"
    if judged:
        summary += f", the worst first. {[*errors.values()].count(0):,} in all have no error"

    html = Element("html")
    head, body = SubElement(html, "head"), SubElement(html, "body")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "style").text = _STYLE
    SubElement(head, "title").text = SubElement(body, "h1").text = shown(title)
    SubElement(body, "p").text = f"{summary}."
    for number, wrong in sorted(errors.items(), key=lambda item: -item[1])[:limit]:
        parses, gold = sentences[number]
        sentence, section = gold or next(iter(parses.values())), SubElement(body, "section")
        section.set("id", f"sentence-{number}")
        heading = f"Sentence {number}" + f" ({sentence.origin})" * bool(sentence.origin)
        count = f": {wrong} error{'s' * (wrong != 1)}" if judged else ""
        SubElement(section, "h2").text = shown(heading + count)
        SubElement(section, "p", dir="auto").text = shown(" ".join(sentence.words))
        SubElement(section, "div").append(picture(parses, gold))
    return f"<!DOCTYPE html>\n{tostring(html, encoding='unicode', method='html')}\n"
