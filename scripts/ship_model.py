"""Stores a trained model in the package, as int8: python scripts/ship_model.py runs/minilm en"""

import argparse

import jaxparse
from jaxparse.runtime.saved import SHIPPED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="the folder of a trained model")
    parser.add_argument("name", help="the name that jaxparse.load will know it by")
    arguments = parser.parse_args()
    folder = SHIPPED / arguments.name
    jaxparse.load(arguments.run).save(folder, int8=True)
    print(f"{folder}: {sum(path.stat().st_size for path in folder.iterdir()) / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
