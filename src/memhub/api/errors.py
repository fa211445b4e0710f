"""Expected failures. Their message names the fact and the way out, and needs no traceback."""


class MemhubError(Exception):
    """Something that the user can put right."""


class SettingsError(MemhubError):
    """A settings file cannot be read, or holds a value that is not allowed."""


class ToolError(MemhubError):
    """A tool cannot do what it was asked. The caller is shown the message."""
