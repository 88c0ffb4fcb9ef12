"""Tags, constituents and dependencies from one pass of one encoder."""

from jaxparse.parsers.joint.config import JointConfig
from jaxparse.parsers.joint.model import JointModel
from jaxparse.parsers.joint.parser import JointParser

__all__ = ["JointConfig", "JointModel", "JointParser"]
