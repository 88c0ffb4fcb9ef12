"""The exception for mistakes that a user can mend."""


class JaxparseError(ValueError):
    """Bad input or settings. The command line prints the message without a traceback."""


def require_positive(settings: object, *names: str) -> None:
    """Refuses settings whose named fields are set and not above zero."""
    for name in names:
        value = getattr(settings, name)
        if value is not None and not value > 0:
            raise JaxparseError(f"{name} must be above 0, not {value}")
