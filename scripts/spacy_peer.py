"""Times spaCy's en_core_web_sm at tags and dependencies: python spacy_peer.py SENTENCES.json

The file holds lists of words. It prints the best words/s for one process and for two, as JSON.
"""

import json
import sys
import time
from pathlib import Path

import spacy
from spacy.tokens import Doc

# Two processes need enough text to repay their start.
_COPIES = {1: 1, 2: 3}


def main() -> None:
    sentences = json.loads(Path(sys.argv[1]).read_bytes())
    nlp = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])

    def speed(processes: int, batch: int) -> float:
        start = time.perf_counter()
        docs = (Doc(nlp.vocab, words=words) for words in sentences * _COPIES[processes])
        words = sum(map(len, nlp.pipe(docs, batch_size=batch, n_process=processes)))
        return words / (time.perf_counter() - start)

    print(json.dumps({n: max(speed(n, batch) for batch in (64, 256, 1000)) for n in _COPIES}))


if __name__ == "__main__":
    main()
