"""The transition-based dependency parser of Chen and Manning (2014)."""

from jaxparse.parsers.arc_standard.config import ArcStandardConfig
from jaxparse.parsers.arc_standard.model import ArcStandardModel
from jaxparse.parsers.arc_standard.parser import ArcStandardParser

__all__ = ["ArcStandardConfig", "ArcStandardModel", "ArcStandardParser"]
