"""The self-attentive chart parser of Kitaev and Klein (2018), with a margin or a CRF loss."""

from jaxparse.parsers.chart.config import ChartConfig
from jaxparse.parsers.chart.model import ChartModel
from jaxparse.parsers.chart.parser import ChartParser

__all__ = ["ChartConfig", "ChartModel", "ChartParser"]
