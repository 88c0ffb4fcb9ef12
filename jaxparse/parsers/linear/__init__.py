"""The linear graph-based dependency parser of McDonald, Crammer and Pereira (2005)."""

from jaxparse.parsers.linear.config import LinearConfig
from jaxparse.parsers.linear.model import LinearModel
from jaxparse.parsers.linear.parser import LinearParser

__all__ = ["LinearConfig", "LinearModel", "LinearParser"]
