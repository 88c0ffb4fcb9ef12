"""Recurrent neural network grammars, on given trees or unsupervised (Kim et al. 2019)."""

from jaxparse.parsers.rnng.config import RnngConfig
from jaxparse.parsers.rnng.generator import Generator
from jaxparse.parsers.rnng.model import RnngModel
from jaxparse.parsers.rnng.parser import RnngParser

__all__ = ["Generator", "RnngConfig", "RnngModel", "RnngParser"]
