"""The one kind of error that users see without a traceback."""


class PosvcError(Exception):
    """A problem that the user can fix. The message names the cause and the cure."""
