"""The settings in skillsearch.json."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, SecretStr

import memhub

FILE_NAME = "skillsearch.json"
CATALOG_TITLES = {
    "hub_endpoint": "EverMind SkillHub",
    "clawhub_endpoint": "ClawHub",
    "skillhub_cn_endpoint": "skillhub.cn",
}


def _trimmed(value: Any) -> Any:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else value


def _folder(value: Any) -> Any:
    # JSON reads the backslashes of "C:\new\tools" as a line break and a tab.
    if isinstance(value, str) and any(character < " " for character in value.strip()):
        raise ValueError("should hold no control character. Write each \\ as \\\\ or /")
    return "skills" if value is None else value


Text = Annotated[str, BeforeValidator(_trimmed)]
Count = Annotated[int, Field(ge=0, le=20)]


class SkillSearchSettings(memhub.Settings):
    skills_dir: Annotated[Text, BeforeValidator(_folder)] = "skills"
    hub_endpoint: memhub.BaseUrl = "https://skillhub.evermind.ai"
    clawhub_endpoint: memhub.BaseUrl = "https://clawhub.ai"
    skillhub_cn_endpoint: memhub.BaseUrl = "https://api.skillhub.cn"
    hub_api_key: memhub.ApiKey = SecretStr("")
    model: Text = ""
    rewriter_model: Text = ""
    gate_model: Text = ""
    model_base_url: memhub.BaseUrl = "https://api.openai.com/v1"
    model_api_key: memhub.ApiKey = SecretStr("")
    gate: bool | None = None
    top_k: Count = 2
    max_select: Count = 2
    timeout_s: Annotated[float, Field(gt=0, le=3600)] = 8.0

    # A misspelling of one of these would leave a public catalog on.
    never_ignored: ClassVar = tuple(CATALOG_TITLES)

    @property
    def endpoints(self) -> dict[str, str]:
        """The address of each catalog that is on, by the key that sets it."""
        return {key: address for key in CATALOG_TITLES if (address := getattr(self, key))}

    @property
    def rewriter_is_on(self) -> bool:
        return bool(self.endpoints or self.model or self.rewriter_model)

    @property
    def gate_is_on(self) -> bool:
        return bool(self.endpoints) if self.gate is None else self.gate
