"""`jaxparse sweep`."""

import argparse
import json
from statistics import fmean, stdev

from jaxparse.cli.hosts import on_hosts
from jaxparse.errors import JaxparseError
from jaxparse.runtime import hosts
from jaxparse.training.folder import claimed
from jaxparse.training.recipe_files import load_recipe
from jaxparse.training.run import run_recipe


def _seeds(text: str) -> list[int]:
    seeds = [int(seed) if seed.strip().isdecimal() else -1 for seed in text.split(",")]
    if min(seeds) < 0 or len(set(seeds)) < len(seeds):
        raise JaxparseError(f"--seeds takes different numbers, like 0,1,2,3, not {text!r}")
    return seeds


def run(arguments: argparse.Namespace) -> int:
    runs = {}
    recipes = {
        seed: load_recipe(arguments.recipe, arguments=[*arguments.overrides, f"--seed={seed}"])
        for seed in _seeds(arguments.seeds)
    }
    with on_hosts(arguments), claimed(arguments.out) as out:
        for seed, recipe in recipes.items():
            runs[f"seed {seed}"] = run_recipe(recipe, out / f"seed-{seed}")
    if not hosts.is_lead():
        return 0
    columns = {name: [row[name] for row in runs.values()] for name in next(iter(runs.values()))}
    summaries = {"mean": fmean, "deviation": lambda v: stdev(v) if v[1:] else 0.0, "max": max}
    rows = runs | {
        title: {name: summary(values) for name, values in columns.items()}  # type: ignore[operator]
        for title, summary in summaries.items()
    }
    (out / "sweep.json").write_text(json.dumps(rows, indent=1), encoding="utf-8")
    print(" " * 10 + "".join(f"{name:>18}" for name in columns))
    for title, row in rows.items():
        print(f"{title:<10}" + "".join(f"{value:>18.3f}" for value in row.values()))
    return 0
