"""Failures that a user can mend."""


class UserError(Exception):
    """Shown as its message alone, with no traceback. It names the cause and the remedy, and quotes no report text."""
