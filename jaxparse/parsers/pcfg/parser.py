"""The PCFG family."""

from jaxparse.parsers.induction import InducedFamily
from jaxparse.parsers.interface import Objective
from jaxparse.parsers.pcfg.config import PcfgConfig
from jaxparse.parsers.pcfg.model import PcfgModel


class PcfgParser(InducedFamily):
    """Unlabelled trees from a grammar that maximises the likelihood of a text."""

    name = "pcfg"
    config_type = PcfgConfig

    def build(self) -> PcfgModel:
        self.objectives = {"likelihood": Objective(self.encode, self.loss)}
        return PcfgModel(self.config, len(self.words), self.dtype)
