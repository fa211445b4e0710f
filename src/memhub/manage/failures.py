"""One-line messages for the failures that a person can put right."""

import errno

_NO_SPACE = "Free some space, or raise the limit, and try again."
_FIXES = {
    errno.ENOSPC: _NO_SPACE,
    errno.EDQUOT: _NO_SPACE,
    errno.EFBIG: _NO_SPACE,
    errno.EROFS: "Make the home writable, and try again.",
}


def describe_failure(error: Exception) -> str:
    """Return what went wrong, with which file if that is known, and what to do."""
    if not isinstance(error, OSError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    fix = _FIXES.get(error.errno or 0, "Check that path." if place else "")
    return f"{place}{str(error.strerror or error).rstrip('.')}. {fix}".strip()
