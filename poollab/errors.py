"""The one exception that means "the input is at fault", as opposed to a bug."""


class InputError(Exception):
    """Bad input or usage. The message names the file, row and value, and the fix."""
