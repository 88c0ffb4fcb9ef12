"""The deep biaffine dependency parser of Dozat and Manning (2017)."""

from jaxparse.parsers.biaffine.config import BiaffineConfig
from jaxparse.parsers.biaffine.model import BiaffineModel
from jaxparse.parsers.biaffine.parser import BiaffineParser

__all__ = ["BiaffineConfig", "BiaffineModel", "BiaffineParser"]
