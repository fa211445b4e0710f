"""Forgetting in two steps: `plan` lists what holds a text, and `apply` erases what was chosen."""

from memhub.manage.forget.erasing import Outcome, apply, undo
from memhub.manage.forget.planning import as_json, plan

__all__ = ["Outcome", "apply", "as_json", "plan", "undo"]
