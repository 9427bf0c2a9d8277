"""The one error that the command line turns into status 2."""


class BadInput(Exception):
    """The input cannot be reported on; the message names the cause."""
