"""Whatever a file holds, the readers read all of it or refuse it by name, within caps.

As a script, this caps its own memory and processor time: test_fuzz.py FOLDER SEED COUNT.
"""

import contextlib
import io
import random
import re
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

from examples import INPUTS, random_tree, toy_conllu

from jaxparse import JaxparseError, read_treebank
from jaxparse.cli import main
from jaxparse.io.conll import to_conllu

PIECES = [
    *(bytes([byte]) for byte in b"() \t\n\r#_-.019\\\x00\x0b\x1c\xff"),
    *(b"\n\n", b"(TOP ", b"(())", b"(-NONE- *)", b"-LRB-", b"1-2", b"1.1", b"9" * 5000),
    *(text.encode() for text in "\ufeff\u00a0\u2028\u0085\u0663\u00b2"),
]


def row(number, head):
    return f"{number}\tw\t_\t_\t_\t_\t{head}\tdep\t_\t_\n"


def extremes(n=10_000):
    """Shapes on which a reader could recurse too deep, or take quadratic time."""
    yield from ("(" * n, ")" * n, "(A " * n, "w " * n, "(A w" * n, "\t" * n, "\n" * n, "#\n" * n)
    yield from ("(" + " " * 10 * n, "(A " + "w" * 10 * n, "(A (B w)\n" * n, "( (\n" * n)
    yield "(A " * n + "(B w)" + ")" * n
    yield "(A (B w) " * n + "(-NONE- *)" + ")" * n
    yield "(A " + "(B w)\n" * n + ")" + ")\n" * n
    yield "(A\n" * n + "(B)" + "\n)" * n
    yield "( \n" * n + "(B w)" + "\n)" * n
    yield "".join(row(word + 1, word) for word in range(n))
    yield "".join(row(word + 1, (word + 1) % n + 1) for word in range(n))
    yield "".join(row(word + 1, word + 1) for word in range(n))
    yield "".join(row(f"{word + 1}-999999999", "_") + row(word + 1, 0) for word in range(n))


def mutated(draw, data):
    for _ in range(draw.choice([1, 1, 2, 5])):
        start = draw.randrange(len(data) + 1)
        end, other = start + draw.choice([0, 0, 1, 1, 5, 60]), draw.randrange(len(data) + 1)
        new = draw.choice([b"", draw.choice(PIECES), data[other : other + draw.randrange(80)]])
        data = data[:start] + new + data[end:]
    return data


def outcome(path, data):
    path.write_bytes(data)
    with contextlib.redirect_stdout(io.StringIO()):
        status = main(["check", str(path)])
    try:
        sentences = read_treebank(path, normalisation="penn")
    except JaxparseError as error:
        assert status == 1 and re.match(rf"{re.escape(str(path))}, line \d+: \w?.", str(error))
        return "refused"
    text = data.decode("utf-8-sig").replace("\r\n", "\n")
    if sentences and sentences[0].conll:
        written = "".join(map(to_conllu, sentences))
        assert written.split() == text.split()
    else:
        tags = re.findall(r"\([ \t\n]*+([^() \t\n]++)[ \t\n]++[^() \t\n]++[ \t\n]*+\)", text)
        assert [t for s in sentences for t in s.tags] == [t for t in tags if t != "-NONE-"]
    return "read"


def fuzz(folder, seed, count):
    draw, outcomes = random.Random(seed), Counter()
    seeds = [path.read_bytes()[:3000] for path in sorted(INPUTS.rglob("*.*"))]
    for number in range(count):
        ours = toy_conllu(draw, 2), f"{random_tree(draw, 5)}\n{random_tree(draw, 3)}\n"
        data = mutated(draw, draw.choice([*map(str.encode, ours), draw.choice(seeds)]))
        outcomes[outcome(folder / f"case{['', '.mrg', '.conllu'][number % 3]}", data)] += 1
    for text in extremes():
        outcomes[outcome(folder / "case", text.encode())] += 1
    return outcomes


def test_each_input_is_read_whole_or_refused_with_its_line(tmp_path):
    result = subprocess.run([sys.executable, __file__, tmp_path, "0", "900"], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()[-2000:]
    assert min(map(int, result.stdout.split())) > 100


if __name__ == "__main__":
    place, first, cases = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (120 + cases // 50,) * 2)
    found = fuzz(place, first, cases)
    print(found["read"], found["refused"])
