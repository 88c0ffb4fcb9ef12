"""The `annotate` stage: a model's trees for the training text, as a treebank for later stages."""

import logging
import math
import time
from collections.abc import Sequence

from jaxparse.draw.progress import progress_bar
from jaxparse.io.conll import to_conllu
from jaxparse.runtime.base import BaseParser
from jaxparse.syntax import Sentence
from jaxparse.training.folder import ANNOTATIONS, RunFolder

log = logging.getLogger(__name__)


def annotate(
    parser: BaseParser, sentences: Sequence[Sentence], folder: RunFolder, minutes: float | None
) -> None:
    """Parses the sentences that the folder's treebank still lacks.

    If the minutes run out first, the count reached is recorded as the stage's length.
    """
    path = folder.path / ANNOTATIONS[parser.structure]
    end = b"\n" if parser.structure == "constituency" else b"\n\n"
    started = time.monotonic() - folder.record["seconds"]
    total = folder.record["steps"] or len(sentences)
    folder.update()
    with path.open("a+b") as file:
        file.seek(0)
        *whole, partial = file.read().split(end)
        file.truncate(file.tell() - len(partial))  # A killed run may leave half a sentence.
        done = len(whole)
        with progress_bar("annotating", total, done) as bar:
            for sentence in parser.stream(sentences[done:total]):
                done += 1
                text = to_conllu(sentence, done) if sentence.heads else f"{sentence.tree}\n"
                file.write(text.encode())
                file.flush()
                bar.advance(1, len(sentence.words))
                if time.monotonic() - started > 60 * (minutes or math.inf):
                    break
    folder.update(steps=done, seconds=round(time.monotonic() - started))
    log.info("%d of %d sentences are annotated in %s", done, len(sentences), path)
