"""`jaxparse silver`."""

import argparse

from jaxparse.cli.compile_cache import enable_compile_cache
from jaxparse.errors import JaxparseError
from jaxparse.runtime.allocator import keep_freed_memory
from jaxparse.training.folder import claimed
from jaxparse.training.recipe import DataConfig, Recipe
from jaxparse.training.silver import make_silver


def run(arguments: argparse.Namespace) -> int:
    first, *others = arguments.model or ["en"]
    if len(others) > 1:
        raise JaxparseError(f"silver takes one --model or two, not {len(others) + 1}")
    shared = ("input", "max_words", "sentences", "lengths_of", "normalisation", "skip_bad")
    recipe = Recipe(
        None,
        kind="annotate",
        start_from=first,
        agree_with=others[0] if others else None,
        data=DataConfig(text=arguments.file, **{name: vars(arguments)[name] for name in shared}),
        max_minutes=arguments.max_minutes,
    )
    keep_freed_memory()
    enable_compile_cache()
    with claimed(arguments.out) as folder:
        report = make_silver(recipe, folder)
    print(f"{'':<10}{'sentences':>12}{'words':>12}{'mean length':>13}{'yield':>8}")
    for name, row in report.items():
        count, words = row["sentences"], row["words"]
        share = f"{count / report['parsed']['sentences']:>8.1%}" * (name in ("agreed", "kept"))
        print(f"{name:<10}{count:>12,}{words:>12,}{words / count:>13.1f}{share}")
    return 0
