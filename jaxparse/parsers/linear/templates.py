"""McDonald's feature templates, hashed on the device.

A template names atoms of the parent `p` and the child `c`: `w` is the word, `f` its first five
letters, `s` its last two, `t` its tag, and `-` and `+` the tags before and after it. A feature's
hash is a sum of one part for each node, so the parts are made once a word, not once an arc.
Saved weights depend on every number and on the order here.
"""

import zlib
from functools import lru_cache
from itertools import product
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int, UInt32

_ATOMS = "wfst-+"
_UNIGRAMS = ["pw pt", "pw", "pt", "cw ct", "cw", "ct"]
_BIGRAMS = ["pw pt cw ct", "pt cw ct", "pw cw ct", "pw pt ct", "pw pt cw", "pw cw", "pt ct"]
_CONTEXTS = [
    *(f"{core} p{a} c{b}" for core in ("pt ct", "pt", "ct") for a, b in product("-+", "-+")),
    *(f"pt ct {node}{side}" for node, side in product("pc", "-+")),
]
_PREFIXES = [template.replace("w", "f") for template in _UNIGRAMS + _BIGRAMS if "w" in template]
_SUFFIXES = ["pt ps ct cs", "pt ct cs", "pt ps ct"]
TEMPLATES = (*_UNIGRAMS, *_BIGRAMS, *_CONTEXTS, *_PREFIXES, *_SUFFIXES)
"""Each fires alone and with direction and distance. So does `pt ct` with each tag between."""


@lru_cache(maxsize=200_000)
def spelling(word: str) -> tuple[int, ...]:
    """The hashes of a word's atoms `w`, `f` and `s`."""
    word = word.lower()
    return tuple(zlib.crc32(part.encode(errors="replace")) for part in (word, word[:5], word[-2:]))


def _mix(values: Array) -> Array:
    """MurmurHash3's finaliser: each bit of the result depends on every bit of the value."""
    values = values.astype(jnp.uint32)
    values = (values ^ (values >> 16)) * np.uint32(0x85EBCA6B)
    values = (values ^ (values >> 13)) * np.uint32(0xC2B2AE35)
    return values ^ (values >> 16)


class Nodes(NamedTuple):
    """What ROOT and each word of one sentence add to the features of its arcs.

    Attributes:
        as_parent: Its part of each template's hash.
        as_child: The same as a child.
        tags_before: How often each tag occurs before it.
    """

    as_parent: UInt32[Array, "node template"]
    as_child: UInt32[Array, "node template"]
    tags_before: Int[Array, "node+1 tag"]

    @classmethod
    def of(
        cls, spellings: ArrayLike, tags: Int[Array, " n"], length: Int[Array, ""], tag_count: int
    ) -> Self:
        """`spellings` are those of ROOT and the words, and `tags` those of the words."""
        tags = jnp.where(jnp.arange(len(tags)) < length, tags, -1)
        around = jnp.concat([jnp.array([-1, tag_count]), tags, jnp.array([-1])])
        own = jnp.stack([around[1:-1], around[:-2], around[2:]], axis=-1).astype(jnp.uint32)
        atoms = jnp.concat([jnp.asarray(spellings), own], axis=-1)[:, None]
        templates = [template.split() for template in (*TEMPLATES, *["pt ct"] * tag_count)]
        used = np.array([[[n + a in each for a in _ATOMS] for each in templates] for n in "pc"])
        salts = _mix(jnp.arange(1, used.size + 1)).reshape(used.shape)
        parent, child = (
            jnp.where(uses, _mix(atoms + salt), 0).sum(-1, jnp.uint32)
            for uses, salt in zip(used, salts, strict=True)
        )
        counts = jax.nn.one_hot(around[:-1], tag_count, dtype=jnp.int32).cumsum(0)
        return cls(parent, child, counts)

    def features(
        self, parents: Int[Array, "..."], children: Int[Array, "..."], bits: int
    ) -> tuple[Int[Array, "*arc 2 template"], Bool[Array, "*arc 2 template"]]:
        """The place of each feature of these arcs among the weights, and whether it fires."""
        low, high = jnp.minimum(parents, children), jnp.maximum(parents, children)
        between = self.tags_before[high] > self.tags_before[low + 1]
        fires = jnp.concat([jnp.ones((*low.shape, len(TEMPLATES)), bool), between], axis=-1)
        distance = jnp.minimum(high - low, 6) + (high - low > 10)
        joined = _mix(2 * distance + (parents < children) + 1)[..., None, None]
        hashes = (self.as_parent[parents] + self.as_child[children])[..., None, :]
        hashes += jnp.where(np.array([[False], [True]]), joined, 0)
        places = (hashes >> (32 - bits)).astype(jnp.int32)
        return places, jnp.broadcast_to(fires[..., None, :], places.shape)
