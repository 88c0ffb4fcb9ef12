"""The `annotate` stage: a model's trees for the training text, as a treebank for later stages."""

import logging
import math
import time
from collections.abc import Sequence

from jaxparse.draw.progress import progress_bar
from jaxparse.runtime.predictor import BaseParser
from jaxparse.syntax import Sentence
from jaxparse.training.folder import ANNOTATIONS, RunFolder

log = logging.getLogger(__name__)


def annotate(
    parser: BaseParser, sentences: Sequence[Sentence], folder: RunFolder, minutes: float | None
) -> None:
    """Parses the sentences that the folder's treebank still lacks, a line each.

    If the minutes run out first, the count reached is recorded as the stage's length.
    """
    path, started = folder.path / ANNOTATIONS, time.monotonic() - folder.record["seconds"]
    total = folder.record["steps"] or len(sentences)
    folder.update()
    with path.open("a+b") as file:
        file.seek(0)
        written = file.read()
        file.truncate(written.rfind(b"\n") + 1)  # A killed run may leave half a line.
        done = written.count(b"\n")
        with progress_bar("annotating", total, done) as bar:
            for sentence in parser.stream(sentences[done:total]):
                file.write(f"{sentence.tree}\n".encode())
                file.flush()
                done += 1
                bar.advance(1, len(sentence.words))
                if time.monotonic() - started > 60 * (minutes or math.inf):
                    break
    folder.update(steps=done, seconds=round(time.monotonic() - started))
    log.info("%d of %d sentences are annotated in %s", done, len(sentences), path)
