"""Grammars with rules S -> A, A -> B C and T -> word, summed over all derivations.

The symbols are N nonterminals and then T preterminals. All weights are logs, and -inf forbids.
`roots` is `[N]` and `rules` is `[N, N + T, N + T]` or `LowRank`; with the batch axes before
those, each sentence has a grammar of its own. `words` is `[*batch, n, T]`: the weight of each
word under each preterminal. `scores`, if given, are span scores as `cyk` takes them, added to
each derivation that holds the span.

The sums are matrix products in float32, so a rule or a symbol that is below 1e-38 of the best
one beside it counts as forbidden.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike

from jaxparse.decoders import spans as span_arrays
from jaxparse.decoders.batches import Integers, integers
from jaxparse.decoders.inside import Grammar, Side, prefixes
from jaxparse.decoders.logspace import finite, nonzero, share


class LowRank(NamedTuple):
    """Rules whose weight for A -> B C is the sum over r of `parent[A, r] left[r, B] right[r, C]`.

    A span then costs O(rank^2) instead of O(N^3), however many symbols there are.
    """

    parent: ArrayLike
    left: ArrayLike
    right: ArrayLike


@jax.jit
def pcfg_log_partition(
    roots: ArrayLike,
    rules: ArrayLike | LowRank,
    words: ArrayLike,
    lengths: Integers,
    scores: ArrayLike | None = None,
) -> Array:
    """Returns `[*batch]`: the log-likelihood of each sentence, if the weights are probabilities.

    Its gradient is the expected count of each rule. A sentence with no derivation, such as one of
    a single word, gets -inf and a zero gradient. One of no words gets 0.
    """
    starts, binary, lexical, sizes = _checked(roots, rules, words, lengths)
    *batch, n, preterminals = lexical.shape
    chart, _ = span_arrays.checked(_or_zeros(scores, lexical), sizes)
    if chart.shape[-2:] != (n + 1, 1):
        raise ValueError(f"scores must be [*batch, {n + 1}, {n + 1}], for `words` of {n}")
    chart = jnp.where(span_arrays.real_spans(chart, sizes), chart, -jnp.inf)

    def flat(array: Array, own: int) -> Array:
        """With one batch axis, or with none if all the sentences share it."""
        return array if array.ndim == own else array.reshape(sizes.size, *array.shape[-own:])

    binary = jax.tree.map(lambda table: flat(table, 2 if isinstance(rules, LowRank) else 3), binary)
    lexical = lexical.reshape(sizes.size, n, preterminals)
    chart = chart.reshape(sizes.size, n + 1, n + 1)
    return _total(flat(starts, 1), binary, lexical, sizes.ravel(), chart).reshape(batch)


@jax.jit
def pcfg_marginals(
    roots: ArrayLike,
    rules: ArrayLike | LowRank,
    words: ArrayLike,
    lengths: Integers,
    scores: ArrayLike | None = None,
) -> Array:
    """Returns `[*batch, n+1, n+1]`: each span's probability of being in the derivation.

    `cyk` over these gives the tree that is expected to have the most spans right.
    """

    def total(scores: Array) -> Array:
        return pcfg_log_partition(roots, rules, words, lengths, scores).sum()

    return jax.grad(total)(_or_zeros(scores, _checked(roots, rules, words, lengths)[2]))


def _or_zeros(scores: ArrayLike | None, words: Array) -> Array:
    *batch, n, _ = words.shape
    return jnp.zeros((*batch, n + 1, n + 1), "f4") if scores is None else jnp.asarray(scores, "f4")


def _checked(
    roots: ArrayLike, rules: ArrayLike | LowRank, words: ArrayLike, lengths: Integers
) -> tuple:
    lengths = integers("lengths", lengths)
    starts, binary, lexical = jax.tree.map(lambda x: jnp.asarray(x, "f4"), (roots, rules, words))
    if lexical.shape[:-2] != lengths.shape or lexical.ndim < 2 or 0 in lexical.shape[-2:]:
        raise ValueError(
            "words must be [*batch, n, T] with n >= 1, where *batch is the shape of lengths, "
            f"{lengths.shape}; got {lexical.shape}"
        )
    count = starts.shape[-1] if starts.ndim else 1
    symbols = count + lexical.shape[-1]
    wanted: list = [("roots", starts, (count,))]
    if isinstance(binary, LowRank):
        rank = jnp.shape(binary.parent)[-1]
        wanted += zip(binary._fields, binary, [(count, rank), *[(rank, symbols)] * 2], strict=True)
    else:
        wanted.append(("rules", binary, (count, symbols, symbols)))
    for name, table, shape in wanted:
        if table.shape not in (shape, lengths.shape + shape):
            raise ValueError(
                f"{name} must be {shape} or {lengths.shape + shape}, for {count} nonterminals and "
                f"{symbols - count} preterminals; got {table.shape}"
            )
    return starts, binary, lexical, lengths


def _scaled(logs: Array, axes: int) -> tuple[Array, Array]:
    """Weights of at most 1, and the log of their scale over the last so many axes."""
    last = tuple(range(-axes, 0))
    top = lax.stop_gradient(logs.max(last))
    return share(logs, jnp.expand_dims(top, last)), top


def _product(rows: Array, table: Array) -> Array:
    """`[batch, row, a]` by `[a, b]` or `[batch, a, b]`."""
    return jnp.matmul(rows, table, precision="highest")


def _total(
    roots: Array, rules: Array | LowRank, words: Array, lengths: Array, scores: Array
) -> Array:
    (batch, n, _), count = words.shape, roots.shape[-1]
    if n == 1:
        return jnp.where(lengths == 0, 0.0, -jnp.inf)
    own = jnp.diagonal(scores, 1, 1, 2)[..., None]
    emitted, scales = _scaled(jnp.where(own > -jnp.inf, words + own, -jnp.inf), 1)
    starts, root_scale = _scaled(roots[..., None], 2)
    if isinstance(rules, LowRank):
        (parent, left, right), tops = zip(*(_scaled(jnp.asarray(t), 2) for t in rules), strict=True)
        grammar, rule_scale, starts = _LOW_RANK, sum(tops[1:], tops[0]), _product(parent.mT, starts)
        tables = tuple(_product(side[..., :count], parent).mT for side in (left, right))
        sides = [Side(_product(emitted, side[..., count:].mT), scales) for side in (left, right)]
    else:
        grammar, (weights, rule_scale) = _FULL, _scaled(rules, 3)
        tables, sides = _full_tables(weights, emitted, scales)

    start = jnp.arange(n)
    by_width = scores[:, start, jnp.minimum(start + jnp.arange(2, n + 1)[:, None], n)]
    vectors, scales = prefixes(grammar, tables, (sides[0], sides[1]), by_width.swapaxes(0, 1))
    whole = jnp.clip(lengths - 2, 0, n - 2), jnp.arange(batch)
    weight = (vectors[whole] * starts[..., 0]).sum(-1)
    scale = lax.stop_gradient(scales[whole]) + root_scale + (lengths - 1) * finite(rule_scale)
    found = (lengths > 1) & (weight != 0) & (scale != -jnp.inf)
    none = jnp.where(lengths == 0, 0.0, -jnp.inf)
    return jnp.where(found, jnp.log(nonzero(weight)) + scale, none)


def _full_tables(rules: Array, emitted: Array, scales: Array) -> tuple[tuple, list[Side]]:
    """Sums out the preterminals once for each word, which leaves only nonterminals to the chart."""
    (batch, n, _), count = emitted.shape, rules.shape[-3]
    rules = jnp.moveaxis(rules, -3, -1)  # [left child, right child, parent]

    def summed(table: Array) -> Array:
        rows = table.reshape(*table.shape[:-2], table.shape[-2] * count)
        return _product(emitted, rows).reshape(batch, n, *table.shape[-2:])

    before, after = (
        summed(rules[..., count:, :count, :]),
        summed(rules[..., :count, count:, :].swapaxes(-2, -3)),
    )
    pairs = (summed(rules[..., count:, count:, :]) * jnp.roll(emitted, -1, 1)[..., None]).sum(2)
    phrases = rules[..., :count, :count, :].reshape(*rules.shape[:-3], count * count, count)
    nothing = jnp.zeros((batch, n, count), jnp.float32)
    return (phrases,), [Side(nothing, scales, (before, pairs)), Side(nothing, scales, (after,))]


def _join_full(tables: tuple, left: Side, right: Side, weights: Array, width: Array) -> Array:
    (before, pairs), (after,) = left.extra, right.extra
    lefts, first = left.vectors * weights[..., None], weights[..., :1]
    both = jnp.einsum("bskl,bskr->bslr", lefts, right.vectors, precision="highest")
    rest, most = right.vectors[:, :, 0] * first, lefts[:, :, width - 2]
    return (
        _product(both.reshape(*both.shape[:2], tables[0].shape[-2]), tables[0])
        + (before * rest[..., None] + after * most[..., None]).sum(2)
        + jnp.where(width == 2, pairs * first, 0.0)
    )


_FULL = Grammar(_join_full, lambda _, vectors: (vectors, vectors))
# Here an item is a weight for each rank, and the symbols are summed out beforehand.
_LOW_RANK = Grammar(
    lambda _, left, right, weights, __: (left.vectors * right.vectors * weights[..., None]).sum(2),
    lambda tables, vectors: (_product(vectors, tables[0]), _product(vectors, tables[1])),
)
