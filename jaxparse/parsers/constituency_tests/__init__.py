"""Unsupervised parsing by constituency tests (Cao, Kitaev and Klein 2020)."""

from jaxparse.parsers.constituency_tests.config import JudgeConfig, Template, TestsConfig
from jaxparse.parsers.constituency_tests.parser import TestsParser
from jaxparse.parsers.constituency_tests.refinement import refine_step

__all__ = ["JudgeConfig", "Template", "TestsConfig", "TestsParser", "refine_step"]
