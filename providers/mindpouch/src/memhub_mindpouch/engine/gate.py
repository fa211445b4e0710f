"""Deciding whether the vault has anything to say to a message."""

from dataclasses import dataclass

from memhub_mindpouch.engine.message import Message
from memhub_mindpouch.engine.ranking import Ranking


@dataclass(frozen=True)
class Verdict:
    speaks: bool
    reason: str


def judge(message: Message, ranking: Ranking) -> Verdict:
    most = max(map(len, ranking.found.values()), default=0)
    return Verdict(most >= 2 and most > 0.4 * len(message.counts), f"{most} key words match.")
