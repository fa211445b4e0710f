import pytest

import toys
from main_job import check_main_job


@pytest.mark.hermes
def test_a_vault_skills_and_memory_md_answer_the_same_conversation(home, monkeypatch):
    monkeypatch.setenv("MEMHUB_EMBEDDING_MODEL", "")
    toys.example_home(home)
    toys.run_memhub("install", "--yes")
    check_main_job(home, replays=not toys.is_oldest_hermes())
