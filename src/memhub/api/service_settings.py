"""The types of the settings that say how to reach an HTTP service."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else "" if value is None else value


def _address(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if text and not (usable and "@" not in parts.netloc and not parts.query + parts.fragment):
        raise ValueError('should read "https://HOST/PATH", with no login or query, or be ""')
    return text.rstrip("/")


def _header_value(key: SecretStr) -> SecretStr:
    # Otherwise the HTTP library refuses it later, in a message that quotes it.
    if not (key.get_secret_value().isascii() and key.get_secret_value().isprintable()):
        raise ValueError("should be one line of ASCII. Paste the key again")
    return key


BaseUrl = Annotated[str, BeforeValidator(_trimmed), AfterValidator(_address)]
"""An HTTP or HTTPS address without a login, a query or a final slash. It may be empty."""
ApiKey = Annotated[SecretStr, BeforeValidator(_trimmed), AfterValidator(_header_value)]
"""A secret that can be sent in a header."""
