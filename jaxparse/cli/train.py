"""`jaxparse train`."""

import argparse
from dataclasses import asdict

import yaml

from jaxparse.cli.hosts import on_hosts
from jaxparse.errors import JaxparseError
from jaxparse.training.recipe_files import load_recipe
from jaxparse.training.run import run_recipe


def run(arguments: argparse.Namespace) -> int:
    recipe = load_recipe(arguments.recipe, arguments=arguments.overrides)
    if arguments.settings:
        print(yaml.safe_dump(asdict(recipe), sort_keys=False), end="")
        return 0
    if not arguments.out:
        raise JaxparseError("no output folder: give --out DIR")
    with on_hosts(arguments):
        run_recipe(recipe, arguments.out)
    return 0
