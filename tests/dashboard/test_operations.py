import pytest

import memhub
from memhub.dashboard import operations


@pytest.mark.parametrize("copies_the_record", [False, True])
def test_a_clone_that_has_had_no_chat_shows_the_catalogs_as_off(home, copies_the_record):
    clone = home / "profiles/work"
    memhub.write_text(clone / "config.yaml", "memory: {provider: memhub}")
    memhub.write_text(clone / "memhub.json", '{"embedding_model": ""}')
    if copies_the_record:
        memhub.update_json(clone / "memhub/install.json", {"version": 1, "home": str(home)})
    report = operations.run(clone, "status", {})
    assert "The catalogs are off" in str(report["plugins"]["skillsearch"]["problems"])
