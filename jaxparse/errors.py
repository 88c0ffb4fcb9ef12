"""The exception for mistakes that a user can mend."""

from typing import Any, get_args


class JaxparseError(ValueError):
    """Bad input or settings. The command line prints the message without a traceback."""


def require_positive(settings: object, *names: str) -> None:
    """Refuses settings whose named fields are set and not above zero."""
    for name in names:
        value = getattr(settings, name)
        if value is not None and not value > 0:
            raise JaxparseError(f"{name} must be above 0, not {value}")


def require_rates(settings: object) -> None:
    """Refuses settings with a field named like "...dropout" that is no rate."""
    for name, rate in vars(settings).items():
        if name.endswith("dropout") and not 0 <= rate < 0.99:
            raise JaxparseError(f"{name} must be at least 0 and under 0.99, not {rate}")


def require_choices(settings: object, **literals: Any) -> None:
    """Refuses settings whose named fields are not among the values of their `Literal` types."""
    for name, literal in literals.items():
        if (value := getattr(settings, name)) not in get_args(literal):
            raise JaxparseError(f"{name} must be {' or '.join(get_args(literal))}, not {value!r}")
