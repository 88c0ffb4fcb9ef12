"""The shipped model's results in other tools' forms, and its other ways in."""

import io
import json
import pickle
import subprocess
import sys
from itertools import islice, repeat

import datasets
import pytest
from datasets.fingerprint import Hasher
from examples import INPUTS

import jaxparse
from jaxparse import JaxparseError
from jaxparse.io.conll import to_conllu
from jaxparse.runtime.saved import SHIPPED

TEXT = " The cat didn’t sit.  It\npurred.\n"


def test_conllu_from_raw_text_passes_the_official_validator(english, tmp_path):
    pytest.importorskip("udtools", reason="needs the `oracle` extra")
    names = "brackets", "emoji", "html-like", "invisible-spaces", "tabs", "urls"
    texts = [TEXT, *((INPUTS / "text" / f"{name}.txt").read_text("utf-8") for name in names)]
    path = tmp_path / "parsed.conllu"
    parsed = english.parse("\n\n".join("\n".join(texts).split("\n")))
    path.write_text("".join(to_conllu(s, number) for number, s in enumerate(parsed, 1)), "utf-8")
    command = "import sys; from udtools.cli import main; sys.exit(main())"
    options = "--lang", "en", "--level", "2"
    report = subprocess.run([sys.executable, "-c", command, *options, path], capture_output=True)
    assert (report.returncode, b"PASSED" in report.stderr) == (0, True), report.stderr.decode()
    assert [s.heads for s in jaxparse.read_treebank(path)] == [s.heads for s in parsed]


def test_a_spacy_doc_has_the_text_the_sentences_and_both_trees(english):
    pytest.importorskip("spacy", reason="needs the `oracle` extra")
    parsed = english.parse(TEXT)
    doc = jaxparse.to_spacy(parsed)
    words = [token for token in doc if not token.is_space]
    assert doc.text == TEXT
    assert [sentence.text.strip() for sentence in doc.sents] == [s.text for s in parsed]
    assert [token.idx for token in words] == [start for s in parsed for start, _ in s.offsets]
    cat = words[1]
    assert (cat.tag_, cat.pos_, cat.dep_, cat.head.text) == ("NN", "NOUN", "nsubj", "sit")
    assert ("The cat", "NP") in [(span.text, span.label_) for span in doc.spans["phrases"]]
    assert [chunk.text.strip() for chunk in doc.noun_chunks] == ["The cat", "It"]
    flat = jaxparse.to_spacy(jaxparse.load("right").parse(TEXT))
    assert (flat.text, len(list(flat.sents))) == (TEXT, 2)


def test_a_dataset_is_mapped_by_text_or_by_words(english):
    table = datasets.Dataset.from_dict(
        {"body": [TEXT, "", "Go."], "tokens": [["Dogs", "bark"]] * 3}
    )
    by_text = table.map(english.parse_batch, batched=True, fn_kwargs={"text": "body"})
    assert by_text["tree"] == [[str(s.tree) for s in english.parse(t)] for t in table["body"]]
    assert by_text[2]["offsets"] == [[[0, 2], [2, 3]]]
    by_words = english.parse_batch(table[:], words="tokens")
    assert (by_words["heads"][0], by_words["upos"][0]) == ([2, 0], ["NOUN", "VERB"])
    with pytest.raises(JaxparseError, match=r"name one column .* has body, tokens"):
        english.parse_batch(table[:], text="text")


def test_a_parser_pickles_by_content_so_that_datasets_can_cache(trained):
    parser = jaxparse.load(trained)
    before, parsed = Hasher.hash(parser.parse_batch), parser.parse("we saw you.")
    assert (
        Hasher.hash(parser.parse_batch) == before == Hasher.hash(jaxparse.load(trained).parse_batch)
    )
    assert Hasher.hash(jaxparse.load(trained, min_probability=0.9).parse_batch) != before
    assert pickle.loads(pickle.dumps(parser)).parse("we saw you.") == parsed


def test_a_model_loads_from_a_hub_repository(english, monkeypatch):
    asked = []

    def download(repository, name):
        asked.append(repository)
        return SHIPPED / "en" / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert jaxparse.load("owner/name").family.to_json() == english.family.to_json()
    assert asked == ["owner/name"] * 2


def test_trees_go_in_as_strings_ours_or_nltks_and_keep_their_tags(english):
    text = "( (ZZ (A The) (B cat) (-NONE- *) (C sat) (D .)))"
    (parsed,) = english.parse_trees([text])
    assert str(parsed.tree) == "(TOP (S (NP (A The) (B cat)) (VP (C sat)) (D .)))"
    assert english.parse_trees([parsed.tree, parsed.tree.to_nltk()]) == [parsed] * 2
    for wrong in text, [text + text], [["The", "cat"]]:
        with pytest.raises(JaxparseError, match="expected"):
            english.parse_trees(wrong)


def test_files_and_iterators_are_parsed_lazily(english, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT, "utf-8")
    sources = tmp_path / "a.txt", io.StringIO(TEXT), TEXT.splitlines()
    assert [list(english.parse_file(source)) for source in sources] == [english.parse(TEXT)] * 3
    endless = english.parse_file(repeat("The cat sat ."), "tokens")
    assert [sentence.heads for sentence in islice(endless, 2)] == [[2, 3, 0, 3]] * 2
    with pytest.raises(JaxparseError, match="stream takes Sentences"):
        list(english.stream(["The cat sat."]))


def test_the_command_stops_quietly_when_its_reader_does(tmp_path):
    (tmp_path / "long.txt").write_text("The cat sat. " * 1_000_000)
    command = [sys.executable, "-m", "jaxparse", "parse", tmp_path / "long.txt", "--output", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["text"] == "The cat sat."
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
