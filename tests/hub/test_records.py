from memhub.hub import records
from toys import Says


def test_records_are_bounded_and_a_torn_line_is_skipped(make_hub, home, monkeypatch):
    monkeypatch.setattr(records, "MAX_BYTES", 5_000)
    hub = make_hub(Says("fact"))
    for number in range(100):
        hub.prefetch(f"question {number}")
    records.flush()
    with (home / "memhub/records.jsonl").open("a") as file:
        file.write('{"version": 1, "ki')
    hub.prefetch("after the crash")
    queries = [record["query"] for record in hub.records.newest_first()]
    assert queries[:3] == ["after the crash", "question 99", "question 98"]
    assert sum(path.stat().st_size for path in home.glob("memhub/records.*")) <= 10_100


def test_a_home_that_cannot_hold_records_still_answers(make_hub, home):
    (home / "memhub").write_text("a file where the folder belongs")
    hub = make_hub(Says("fact"))
    assert "fact" in hub.prefetch("x").text
    assert list(hub.records.newest_first()) == []
