"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file and the cause; the CLI prints it and exits 1."""
