"""Every tree of a short sentence, listed one by one: the oracle for the decoders."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from jaxparse import decoders


@cache
def all_trees(start, end):
    """Every binary tree over the span, each as its spans in preorder."""
    if end - start == 1:
        return [((start, end),)]
    return [
        ((start, end), *left, *right)
        for middle in range(start + 1, end)
        for left in all_trees(start, middle)
        for right in all_trees(middle, end)
    ]


def is_dependency_tree(heads, single_root, projective):
    for word in range(1, len(heads) + 1):
        for _ in heads:
            word = word and heads[word - 1]
        if word:
            return False
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    crosses = projective and any(a < c < b < d for a, b in arcs for c, d in arcs)
    return not crosses and (list(heads).count(0) == 1 or not single_root)


class Family(NamedTuple):
    """One kind of tree. A tree is a tuple of parts, each an index into a sentence's scores."""

    name: str
    single_root: bool | None = None
    labels: int | None = None

    def __str__(self):
        roots = {None: "", True: "-one-root", False: "-many-roots"}[self.single_root]
        return self.name + roots + ("-labelled" if self.labels else "")

    def __call__(self, function, *arguments, **options):
        if self.single_root is not None:
            options["single_root"] = self.single_root
        name = self.name if function == "best" else f"{self.name}_{function}"
        return getattr(decoders, name)(*arguments, **options)

    def shape(self, n):
        return (n + 1, n + 1, self.labels) if self.labels else (n + 1, n + 1)

    def real(self, n, length):
        """A mask of the scores that a sentence reads."""
        row, column = np.indices(self.shape(n))[:2]
        parts = row < column if self.name == "cyk" else (row != column) & (column > 0)
        return parts & (row <= length) & (column <= length)

    @cache  # noqa: B019
    def trees(self, length):
        if self.name != "cyk":
            return [
                tuple((head, word) for word, head in enumerate(heads, 1))
                for heads in product(range(length + 1), repeat=length)
                if is_dependency_tree(heads, self.single_root, self.name == "eisner")
            ]
        if not self.labels:
            return all_trees(0, length)
        return [
            tuple((*span, label) for span, label in zip(tree, labels, strict=True))
            for tree in all_trees(0, length)
            for labels in product(range(self.labels), repeat=len(tree))
        ]

    def read(self, found, *index):
        """A decoder's result as a tuple of parts, after checking that padding comes last."""
        if self.name == "cyk":
            rows = np.column_stack(
                [np.asarray(found.spans)[index], np.asarray(found.labels)[index]]
            )
        else:
            rows = np.asarray(found.heads)[index][:, None]
        count = (rows[:, 0] >= 0).sum()
        assert (rows[count:] == -1).all()
        if self.name != "cyk":
            return tuple((head, word) for word, (head,) in enumerate(rows[:count].tolist(), 1))
        return tuple(tuple(row[: 3 if self.labels else 2]) for row in rows[:count].tolist())

    def arguments(self, found):
        """What `log_prob` takes to name the trees found."""
        return found[:-1]

    def exact(self, scores, length):
        trees = self.trees(int(length))
        index = tuple(np.moveaxis(np.array(trees), -1, 0))
        tree_scores = np.asarray(scores, np.float64)[index].sum(-1)
        total = np.logaddexp.reduce(tree_scores)
        log_probs = tree_scores - (total if total > -np.inf else 0)
        marginals = np.zeros(np.shape(scores))
        np.add.at(marginals, index, np.exp(log_probs)[:, None])
        possible = log_probs[log_probs > -np.inf]
        gains = np.where(log_probs > -np.inf, marginals[index].sum(-1), -np.inf)
        return Exact(
            scores=dict(zip(trees, tree_scores, strict=True)),
            total=total,
            marginals=marginals,
            entropy=-(np.exp(possible) * possible).sum(),
            gains=dict(zip(trees, gains, strict=True)),
        )


class Exact(NamedTuple):
    scores: dict
    total: float
    marginals: np.ndarray
    entropy: float
    gains: dict


FAMILIES = [
    Family("cyk"),
    Family("cyk", labels=2),
    *(Family(name, single_root) for name in ("eisner", "mst") for single_root in (True, False)),
]
ONE_OF_EACH = [FAMILIES[1], FAMILIES[2], FAMILIES[4]]
