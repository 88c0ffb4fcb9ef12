"""Traced programs are reused from disk only when nothing that made them has changed."""

import jax
import numpy as np
import pytest

from jaxparse.nn.programs import Program


@pytest.fixture
def folder(tmp_path):
    before = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    yield tmp_path / "traced"
    jax.config.update("jax_compilation_cache_dir", before)


def test_a_program_is_traced_again_only_for_another_description_shape_or_a_damaged_file(folder):
    traced = []

    def run(factor, size):
        def scale(batch):
            traced.append((factor, size))
            return {"y": factor * batch["x"]}

        return Program(scale, lambda: f"times {factor}")({"x": np.ones(size, np.float32)})[
            "y"
        ].tolist()

    assert [run(2, 1), run(2, 1), run(3, 1), run(2, 2)] == [[2], [2], [3], [2, 2]]
    assert traced == [(2, 1), (3, 1), (2, 2)]
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert (run(2, 1), len(traced)) == ([2], 4)
