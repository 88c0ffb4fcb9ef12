"""Parser families, and their registry. A new family is one folder and one line here."""

from jaxparse.errors import JaxparseError
from jaxparse.parsers.arc_standard import ArcStandardParser
from jaxparse.parsers.biaffine import BiaffineParser
from jaxparse.parsers.chart import ChartParser
from jaxparse.parsers.constituency_tests import TestsParser
from jaxparse.parsers.interface import Family
from jaxparse.parsers.joint import JointParser
from jaxparse.parsers.linear import LinearParser
from jaxparse.parsers.pcfg import PcfgParser
from jaxparse.parsers.rnng import RnngParser
from jaxparse.parsers.seq2seq import Ensemble, Seq2seqParser
from jaxparse.parsers.spans import SpanParser

FAMILIES: dict[str, type[Family]] = {
    ChartParser.name: ChartParser,
    TestsParser.name: TestsParser,
    BiaffineParser.name: BiaffineParser,
    ArcStandardParser.name: ArcStandardParser,
    LinearParser.name: LinearParser,
    JointParser.name: JointParser,
    Seq2seqParser.name: Seq2seqParser,
    Ensemble.name: Ensemble,
    PcfgParser.name: PcfgParser,
    RnngParser.name: RnngParser,
    SpanParser.name: SpanParser,
}


def family_named(name: str) -> type[Family]:
    if name not in FAMILIES:
        raise JaxparseError(f"unknown parser family {name!r}; known: {', '.join(FAMILIES)}")
    return FAMILIES[name]
