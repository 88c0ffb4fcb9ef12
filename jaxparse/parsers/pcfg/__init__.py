"""Neural and compound PCFGs (Kim, Dyer and Rush 2019), induced from plain text."""

from jaxparse.parsers.pcfg.config import PcfgConfig
from jaxparse.parsers.pcfg.model import PcfgModel
from jaxparse.parsers.pcfg.parser import PcfgParser

__all__ = ["PcfgConfig", "PcfgModel", "PcfgParser"]
