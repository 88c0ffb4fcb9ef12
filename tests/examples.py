"""Made-up data and models that tests share."""

import json
import os
import string
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from jaxparse.io.brackets import scan

INPUTS = Path(__file__).parent / "inputs"

TINY = {
    "model.encoder.layers": 1,
    "model.encoder.dim": 32,
    "model.encoder.head_dim": 8,
    "model.encoder.feed_forward": 32,
    "model.encoder.char_dim": 8,
    "model.encoder.char_units": 8,
    "model.label_hidden": 32,
    "model.span_hidden": 32,
    "optimiser.learning_rate": 0.01,
    "batch_tokens": 128,
    "precision": "float32",
    "max_steps": 200,
    "log_every": 30,
    "eval_every": 100,
    "checkpoint_every": 50,
}
RECIPE = "chart-kitaev-small"
OPTIONS = [f"--{name}={value}" for name, value in TINY.items()]

TINY_SEQ2SEQ = {
    **{name: TINY[name] for name in ("batch_tokens", "precision", "optimiser.learning_rate")},
    "model": {"encoder": {"input_dim": 16}, "layers": 2, "dim": 24, "attention_dim": 8, "beam": 3},
    "model.dropout": 0.05,
    "max_steps": 400,
}


TINY_PCFG = {"nonterminals": 4, "preterminals": 6, "dim": 16, "posterior_units": 4}
TINY_RNNG = {"dim": 16, "parser_units": 8, "span_hidden": 16}


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def start(*arguments, devices=1):
    """Starts a command in a process of its own, with so many CPU devices."""
    return subprocess.Popen(
        [sys.executable, "-m", "jaxparse", *map(str, arguments)],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"},
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def read_tree(text):
    (entry,) = scan([text])
    return entry.tree


def toy_trees(random, count):
    """Sentences of at most six words, which all fall in one bucket."""

    def noun_phrase():
        if random.random() < 0.3:
            return f"(NP (PRP {random.choice(['we', 'you'])}))"
        return f"(NP (DT {random.choice(['the', 'a'])}) (NN {random.choice(['cat', 'dog'])}))"

    def sentence():
        verb = f"(VBD {random.choice(['saw', 'fed'])})"
        if random.random() < 0.2:
            return f"(TOP (S (VP (VB see) {noun_phrase()})))"
        return f"(TOP (S {noun_phrase()} (VP {verb} {noun_phrase()}) (. .)))"

    return [sentence() for _ in range(count)]


def random_tree(random, length):
    """A bracketed tree with flat phrases, unary chains and sometimes several roots."""
    items = [f"(T{random.randrange(3)} w{index})" for index in range(length)]
    for _ in range(random.randrange(2 * length + 1)):
        start = random.randrange(len(items))
        end = start + random.randint(1, 4)
        label = random.choice(["S", "NP", "VP", "A+B", "C::D", "PRT", "ADVP"])
        items[start:end] = [f"({label} {' '.join(items[start:end])})"]
    return f"(TOP {' '.join(items)})"


def write_checkpoint(folder, dim=16, positions=16, layers=1):
    """Writes a small BERT with random weights, in Hugging Face's layout."""
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = ["we", "you", "the", "cat", "dog", "saw", "fed", "see", ".", "[", "]"]
    letters = [prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")]
    vocabulary = {piece: number for number, piece in enumerate(specials + words + letters)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.add_special_tokens(specials)
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))

    config = {"model_type": "bert", "vocab_size": len(vocabulary), "hidden_size": dim}
    config |= {"num_hidden_layers": layers, "num_attention_heads": 2, "intermediate_size": dim}
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": positions}))

    random, weights = np.random.default_rng(0), {}
    for name, rows in {"word": len(vocabulary), "position": positions, "token_type": 2}.items():
        weights[f"embeddings.{name}_embeddings.weight"] = random.normal(size=(rows, dim))
    linear, norms = [f"attention.self.{part}" for part in ("query", "key", "value")], ["embeddings"]
    for layer in (f"encoder.layer.{index}." for index in range(layers)):
        for name in [*linear, "attention.output.dense", "intermediate.dense", "output.dense"]:
            weights[f"{layer}{name}.weight"] = random.normal(size=(dim, dim)) / dim
            weights[f"{layer}{name}.bias"] = np.zeros(dim)
        norms += [layer + "attention.output", layer + "output"]
    for name in norms:
        weights |= {
            f"{name}.LayerNorm.weight": np.ones(dim),
            f"{name}.LayerNorm.bias": np.zeros(dim),
        }
    weights = {name: array.astype(np.float32) for name, array in weights.items()}
    save_file(weights, folder / "model.safetensors")
    return str(folder)


def toy_conllu(random, count):
    """The sentences of `toy_trees`' grammar, and some whose arcs cross, as CoNLL-U."""

    def noun_phrase(relation):
        if random.random() < 0.3:
            return [(random.choice(["we", "you"]), "PRON", "verb", relation)]
        determiner = random.choice(["the", "a"]), "DET", "next", "det"
        return [determiner, (random.choice(["cat", "dog"]), "NOUN", "verb", relation)]

    blocks = []
    for number in range(1, count + 1):
        subject, verb = (
            noun_phrase("nsubj"),
            (random.choice(["saw", "fed"]), "VERB", "root", "root"),
        )
        words = [*subject, verb, *noun_phrase("obj")]
        words.append(
            (".", "PUNCT", "verb", "punct") if number % 8 else ("all", "X", "subject", "acl")
        )
        blocks.append(f"# sent_id = toy-{number}\n")
        for place, (word, tag, head, relation) in enumerate(words, 1):
            heads = {
                "root": 0,
                "next": place + 1,
                "subject": len(subject),
                "verb": len(subject) + 1,
            }
            blocks.append(f"{place}\t{word}\t_\t{tag}\t_\t_\t{heads[head]}\t{relation}\t_\t_\n")
        blocks.append("\n")
    return "".join(blocks)


def random_heads(random, length):
    """Any dependency tree with one root."""
    order, heads = random.sample(range(1, length + 1), length), [0] * length
    for place, word in enumerate(order[1:], 1):
        heads[word - 1] = random.choice(order[:place])
    return heads


_TINY_LSTM = {
    **{name: TINY[name] for name in ("batch_tokens", "precision", "optimiser.learning_rate")},
    "model.encoder": {"layers": 1, "dim": 32, "input_dim": 16, "char_dim": 8, "char_units": 8},
    "max_steps": 150,
    "checkpoint_every": 50,
}
TINY_DEPENDENCY = {
    "biaffine-lstm": _TINY_LSTM | {"model.arc_hidden": 32, "model.label_hidden": 16},
    "arc-standard": _TINY_LSTM | {"model.embedding": 8, "model.hidden": 32},
    "mst-linear": _TINY_LSTM | {"model.bits": 16},
}
