"""`jaxparse train`."""

import argparse
from dataclasses import asdict
from itertools import pairwise

import yaml

from jaxparse.cli.compile_cache import enable_compile_cache
from jaxparse.errors import JaxparseError
from jaxparse.training.recipe import load_recipe
from jaxparse.training.run import run_recipe


def run(arguments: argparse.Namespace) -> int:
    overrides = []
    for option, following in pairwise([*arguments.overrides, "--"]):
        is_switch = option.startswith("--") and "=" not in option and following.startswith("--")
        overrides += [option, "true"] if is_switch else [option]
    recipe = load_recipe(arguments.recipe, arguments=overrides)
    if arguments.settings:
        print(yaml.safe_dump(asdict(recipe), sort_keys=False), end="")
        return 0
    if not arguments.out:
        raise JaxparseError("no output folder: give --out DIR")
    enable_compile_cache()
    run_recipe(recipe, arguments.out)
    return 0
