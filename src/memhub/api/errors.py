"""Expected errors. Their message says what is wrong and how to fix it, and needs no traceback."""


class MemhubError(Exception):
    """An error that the user can fix. It is shown as one line."""


class SettingsError(MemhubError):
    """A settings file cannot be read, or holds a value that is not allowed."""


class ToolError(MemhubError):
    """A tool cannot do what it was asked. The caller is shown the message."""
