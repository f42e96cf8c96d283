"""Failures that a user can mend."""

from collections.abc import Sequence

ERROR_PREFIX = "Error: "
"""Starts the last message in a job's log, by which the driver finds it."""


class UserError(Exception):
    """Shown as its message alone, with no traceback. It names the cause and the remedy, and quotes no report text."""

    def __init__(self, *message: object, private: Sequence[str] = ()) -> None:
        """`private` holds the parts of the message that may identify a patient, and so belong in no log."""
        super().__init__(*message)
        self.private = private
