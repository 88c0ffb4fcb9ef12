"""The cases of bench_all.py. As a script, it runs one, in the folder of its inputs."""

import inspect
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jaxparse
from jaxparse.cli import main

SIZES = {"small": 3, "usual": 300, "tenfold": 3000}
"""Sentences. A decoder gets a tenth as many, of 40 words, and constituency tests a hundredth."""
RECIPES = {
    "chart-minilm": "trees.mrg",
    "seq2seq": "trees.mrg",
    "biaffine-lstm": "arcs.conllu",
    "arc-standard": "arcs.conllu",
    "mst-linear": "arcs.conllu",
    "pcfg-neural": "text.txt",
    "rnng": "trees.mrg",
}
COMMANDS = {
    "check brackets": "check trees.mrg",
    "check conllu": "check arcs.conllu",
    "evaluate evalb": "evaluate trees.mrg trees.mrg",
    "evaluate unlabelled": "evaluate trees.mrg trees.mrg --metric unlabelled",
    "evaluate ud": "evaluate arcs.conllu arcs.conllu",
    "evaluate --against": "evaluate trees.mrg trees.mrg --against trees.mrg",
    "draw svg": "draw trees.mrg --out tree.svg",
    "draw html": "draw trees.mrg --pred trees.mrg --out trees.html",
    "average": "average trees.mrg trees.mrg trees.mrg",
    "sweep": "sweep pcfg-neural --seeds 0,1 --max_steps 5 --data.train text.txt --out sweep",
    "train joint": "train ../joint.yaml --data.train [trees.mrg,arcs.conllu] --max_steps 5 --out j",
    "train spans": "train ../spans.yaml --data.train trees.mrg --max_steps 5 --out spans",
    "train urnng": "train urnng --data.train text.txt --max_steps 5 --out urnng",
    "train tests-cpu": "train tests-cpu --data.train short.txt --max_steps 1 --out tests",
    "parse en-unsup": "parse text.txt --model en-unsup",
    "parse en-tests": "parse short.txt --input tokens --model en-tests",
}
EVENTS = Counter[str]()


class Case(NamedTuple):
    model: str
    run: Callable[[], object]


def with_jax(action: Callable, *arguments: Any) -> object:
    """Counts the programs that the action compiles, and gives it the commands' cache."""
    from jax import monitoring

    from jaxparse.cli.compile_cache import enable_compile_cache

    enable_compile_cache()
    monitoring.register_event_listener(lambda name, **_: EVENTS.update([name]))
    monitoring.register_event_duration_secs_listener(lambda name, _, **__: EVENTS.update([name]))
    return action(*arguments)


def command(model: str, line: str) -> Case:
    def run() -> None:
        if status := main(line.split()):
            sys.exit(status)

    plain = line.startswith(("check", "evaluate", "draw"))
    return Case(model, run if plain else partial(with_jax, run))


def lines() -> list[str]:
    return Path("text.txt").read_text("utf-8").splitlines()


def gold() -> list[jaxparse.Sentence]:
    return jaxparse.read_treebank("trees.mrg")


CALLS: dict[str, Callable[[Any], object]] = {
    "load()": lambda parser: parser,
    "parse()": lambda parser: parser.parse(" ".join(lines())),
    "parse_texts()": lambda parser: list(parser.parse_texts(lines())),
    "parse_file()": lambda parser: list(parser.parse_file("text.txt")),
    "parse_batch()": lambda parser: parser.parse_batch({"text": lines()}, text="text"),
    "parse_tokens()": lambda parser: parser.parse_tokens(s.words for s in gold()),
    "parse_trees()": lambda parser: parser.parse_trees(s.tree for s in gold()),
    "stream(k=3)": lambda parser: list(parser.stream(gold(), k=3)),
    "to_spacy()": lambda parser: jaxparse.to_spacy(parser.parse(" ".join(lines()))),
}


def decode(prefixes: tuple[str, ...]) -> None:
    """Calls each decoder of these names twice, and prints the times."""
    import jax
    import numpy as np

    from jaxparse import decoders

    batch, n = SIZES[sys.argv[2]] // 10 + 1, 40
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    pair = np.tile([[[1, 2]]], (batch, 1, 1))
    given = {"scores": normal((batch, n + 1, n + 1)), "lengths": np.full(batch, n), "k": 5, "n": n}
    given |= {"roots": normal(30), "rules": normal((30, 90, 90)), "words": normal((batch, n, 60))}
    given |= {"key": jax.random.key(0), "heads": np.tile(np.arange(n), (batch, 1))}
    given |= {"arcs": pair, "spans": pair, "score": lambda view: view.nodes[..., :3] * 1.0}
    for name in (name for name in decoders.__all__ if name.startswith(prefixes)):
        wanted = inspect.signature(function := getattr(decoders, name)).parameters.values()
        inputs, times = [given[p.name] for p in wanted if p.default is p.empty], []
        for _ in range(2):
            start = time.perf_counter()
            jax.block_until_ready(function(*inputs))
            times.append(time.perf_counter() - start)
        print(f"{name}: {times[0]:.2f} s, then {1000 * times[1]:.2f} ms")


def nltk_brackets() -> object:
    from nltk import Tree

    return list(map(Tree.fromstring, Path("trees.mrg").read_text("utf-8").splitlines()))


def official_scorer() -> object:
    from udtools import udeval

    return udeval.evaluate(*(udeval.load_conllu_file("arcs.conllu") for _ in range(2)))


def cases() -> dict[str, Case]:
    found = {name: command(name, line) for name, line in COMMANDS.items()}
    found["parse en"] = command("en", "parse text.txt")
    found["silver"] = command("en", "silver text.txt --out silver")
    for name, call in CALLS.items():
        found[name] = Case("en", partial(with_jax, lambda f: f(jaxparse.load()), call))
    for recipe, file in RECIPES.items():
        training = f"train {recipe} --data.train {file} --max_steps 5 --out {recipe}"
        found[f"train {recipe}"] = command(recipe, training)
        found[f"parse {recipe}"] = command(recipe, f"parse {file} --model ../small/{recipe}")
    found["perplexity()"] = Case(
        "pcfg-neural",
        partial(with_jax, lambda: jaxparse.load("../small/pcfg-neural").perplexity(lines())),
    )
    for kinds in ("cyk", "eisner", "mst", "pcfg", "arc_standard require forbid"):
        name = " ".join(f"{kind}*()" for kind in kinds.split())
        found[name] = Case("decoders", partial(with_jax, decode, tuple(kinds.split())))
    found["read_treebank()"] = Case("", gold)
    found["peer: nltk Tree.fromstring"] = Case("", nltk_brackets)
    found["peer: UD scorer"] = Case("", official_scorer)
    return found


CASES = cases()

if __name__ == "__main__":
    CASES[sys.argv[1]].run()
    asked = EVENTS["/jax/core/compile/backend_compile_duration"]
    # Unlike getrusage, this leaves out what the parent held when it forked.
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    compiles = asked - EVENTS["/jax/compilation_cache/cache_hits"]
    print(json.dumps({"gigabytes": int(peak) / 2**20, "compiles": compiles}), file=sys.stderr)
