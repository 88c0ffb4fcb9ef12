"""Grammar as a foreign language: the sequence-to-sequence parser of Vinyals et al. (2015)."""

from jaxparse.parsers.seq2seq.config import Seq2seqConfig
from jaxparse.parsers.seq2seq.ensemble import Ensemble
from jaxparse.parsers.seq2seq.model import Seq2seqModel
from jaxparse.parsers.seq2seq.parser import Seq2seqParser

__all__ = ["Ensemble", "Seq2seqConfig", "Seq2seqModel", "Seq2seqParser"]
