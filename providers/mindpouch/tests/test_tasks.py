"""Questions about open tasks are answered from checkboxes."""

import json
import re
from datetime import date, datetime

import pytest

import memhub
from memhub_mindpouch.engine.task_query import task_query

WEDNESDAY = date(2031, 3, 12)
NOTES = {
    "Home.md": """# Home
## Kitchen
- [ ] Order tiles 📅 2031-03-14
- [/] Paint wall ⏫ 📅 2031-03-14
- [x] NO finished 📅 2031-03-13 ✅ 2031-03-01
- [-] NO cancelled
- [ ] ~~NO struck out~~
- [a](NO.md)
- [ ] Sweep %%NO remark%%
  ```
  - [ ] NO nested code
  ```
## Bills
1. [ ] Pay rent [due:: 2031-03-01]

> - [ ] Renew passport ⏳ 2031-03-20

```
- [ ] NO code
```
<!--
- [ ] NO comment
-->
""",
    "pages/Boat.md": "\ufeff- TODO Varnish mast\r\n  DEADLINE: <2031-03-13 Thu .+1y>\r\n"
    "- DONE NO done\r\n\t- LATER [#A] Buy rope\r\n- CANCELED NO\r\n"
    "- Trip\r\n  template:: trip\r\n\t- TODO NO template\r\n",
    "Board.md": "---\nkanban-plugin: board\n---\n## Doing\n\n***\n\n## Archive\n\n- [ ] NO card",
    "Templates/Day.md": "- [ ] NO template",
    "Weekly.md": "# {{title}}\n- [ ] NO unfilled",
    "Diary.md": "---\nprivate: true\n---\n- [ ] NO private",
    "Archive/Old.md": "- [ ] NO search only",
    "Secret/Plan.md": "- [ ] NO excluded",
}


@pytest.fixture
def wednesday(monkeypatch):
    monkeypatch.setattr(memhub.Host, "now", lambda self: datetime(2031, 3, 12, 9).astimezone())


def listed(text):
    return re.findall(r"^> - \[ \] .*?([A-Z][a-z]+) .*?— ", text, re.MULTILINE)


def test_open_tasks_are_listed_most_urgent_first(pouch, wednesday):
    pouch.start(NOTES, search_only=["Archive"], exclude=["Secret"])
    for message, tasks in {
        "What's still open?": "Pay Varnish Paint Order Renew Buy Sweep",
        "what's due this week?": "Varnish Paint Order",
        "Anything due tomorrow?": "Varnish",
        "What is overdue?": "Pay",
        "what do I need to do tomorrow": "Varnish",
        "Any open tasks about the kitchen?": "Paint Order Sweep",
        "show my boat to-dos": "Varnish Buy",
    }.items():
        text = pouch.recall(message)
        assert listed(text) == tasks.split(), message
        assert "NO" not in text
    assert "Pay rent (due 2031-03-01, overdue) — Home.md › Bills" in pouch.recall("What's overdue?")
    assert "(due on 2031-03-12): none. Overdue besides: 1." in pouch.recall("What's due today?")
    assert "Open tasks" not in pouch.recall("What's still open in Berlin?")
    pouch.write({"Home.md": "- [x] Pay rent [due:: 2031-03-01]"})
    assert listed(pouch.recall("What's still open?")) == ["Varnish", "Buy"]


def test_a_muted_notes_tasks_are_left_out(either):
    either.start({"A.md": "- [ ] Sweep", "B.md": "- [ ] Dust"})
    (item,) = either.plugin.memhub_prefetch(
        "What's still open?",
        memhub.Session(either.home),
        memhub.Deadline.after(60),
        print,
        (),
        lambda path: path == "B.md",
    )
    assert listed(item.text) == ["Sweep"]
    assert "notes: 1." in item.text


@pytest.mark.parametrize("limits", [{"recall_chars": 900}, {"hub": {"budget_chars": 1500}}])
def test_a_long_list_fits_and_counts_the_rest(pouch, limits):
    pouch.start({"Jobs.md": "".join(f"- [ ] Job number {n}\n" for n in range(300))}, **limits)
    text = pouch.recall("What's on my to-do list?")
    assert len(text) <= limits.get("recall_chars", 1500)
    assert listed(text)
    assert f"\n{300 - len(listed(text))} more not shown" in text


def test_only_a_question_about_tasks_is_taken_for_one():
    asking = """what’s still open|Hi, what's left to do?|todos|my tasks|is anything overdue?
        |Do I have any deadlines next week?|what's on my plate today|What haven't I done yet?
        |can you list my open tasks|what tasks are due by Friday?|what's outstanding for the move
        |Good morning! What do I have to do today?|which tasks are still open|what should I do today
        |what's due by the end of the month|what is due in the next 3 days|overdue tasks
        |which open tasks mention Anna?|what's still open from last week
        |what should I focus on today?|What should I be working on this week?|plan my day
        |what are my priorities for today|what do I need to tackle first?|what's on my agenda?
        |what's coming up next week?|anything coming up?|what do I have coming up tomorrow
        |What's on the to-do list?|what should I get done today|what did I not finish yesterday
        |what do I need to finish this week|what needs my attention today
        |what's on for today?|what's most urgent?"""
    other = """is the shop still open?|is it still open?|are you open tomorrow|open the door
        |I'm hungry, what's still open?|what restaurants are open|write a todo app|what is a task?
        |what do I need to do to install docker|what to do in Paris|what's left in the fridge
        |the delay is due to rain|what are my open questions|what tasks did I finish
        |what should I do|what should I focus on to lose weight|my priority is sleep|I work on it
        |how do I cancel asyncio tasks|what is due diligence|add milk to my todo list
        |what did I do|what's open on Sunday?|is anything open late|what's open right now
        |what's coming up on Netflix|the tulips are coming up|why is this error coming up?
        |what do I need to finish the shelf|what is attention|how do I finish oak
        |what is urgent care|what's on for dinner|is the heating on for tomorrow"""
    assert task_query("what are my high priority tasks", (), WEDNESDAY).subject == ""
    assert [each for each in asking.split("|") if not task_query(each, (), WEDNESDAY)] == []
    assert [each for each in other.split("|") if task_query(each, (), WEDNESDAY)] == []


def test_what_is_coming_up_lists_tasks_but_does_not_claim_that_nothing_is(pouch, wednesday):
    pouch.start({"Car.md": "- [ ] Book MOT 📅 2031-03-13"})
    assert listed(pouch.recall("what's coming up tomorrow?")) == ["Book"]
    assert "Open tasks" not in pouch.recall("what's coming up next week?")


def test_a_follow_up_changes_the_days():
    query = task_query("And on Friday?", [memhub.Turn("What's due today?", "Nothing.")], WEDNESDAY)
    assert query.due
    assert [each.first for each in query.ranges] == [date(2031, 3, 14)]


def test_what_to_focus_on_today_is_what_is_due(pouch, wednesday):
    notes = NOTES | {"Car.md": "- [ ] Book MOT 📅 2031-03-12"}
    pouch.start(notes, search_only=["Archive"], exclude=["Secret"])
    assert listed(pouch.recall("what should I focus on today?")) == ["Pay", "Book"]


def test_a_task_that_is_carried_over_is_listed_once_from_its_newest_note(pouch, wednesday):
    five = "".join(f"- [ ] {verb} it\n" for verb in ("Mend", "Sell", "Wash", "Paint", "Post"))
    pouch.write({f"Daily/2031-02-{day:02}.md": five for day in range(5, 25)})
    pouch.start({"Daily/2031-01-02.md": "- [ ] Renew the passport", "Car.md": "- [ ] Wash it"})
    text = pouch.recall("what's on my to-do list?")
    assert "notes: 7," in text
    assert (text.count("2031-02-24.md"), "Renew the passport" in text) == (5, True)
    assert len(listed(pouch.recall("what's still open from 10 February?"))) == 5


def test_the_newest_daily_note_decides_whether_a_task_is_open(pouch, wednesday):
    earlier = """- [>] Post the deposit cheque
- TODO Call Ann
- [ ] Book the hall 📅 2031-03-04
- [ ] Water ferns 🔁 every week 📅 2031-03-17
- [x] Feed the cat
- [ ] Send minutes
- Boat
  - [ ] Insure it
"""
    later = """- [x] post the deposit cheque. ✅ 2031-03-10 ^a1
- DONE Call Ann
- [ ] Book the hall 📅 2031-03-20
- [x] Water ferns 🔁 every week 📅 2031-03-10
- [ ] Feed the cat
- Car
  - [x] Insure it
"""
    pouch.write({"2031-03-03.md": earlier, "2031-03-10 Monday.md": later})
    pouch.start({"2031-03-11 Board meeting.md": "- [x] Send minutes"})
    assert listed(pouch.recall("What's still open?")) == ["Water", "Book", "Feed", "Send", "Insure"]
    assert listed(pouch.recall("What's overdue?")) == []


def test_tasks_with_the_tasks_plugins_filter_come_first(pouch):
    pouch.write({".obsidian/plugins/obsidian-tasks-plugin/data.json": '{"globalFilter": "#todo"}'})
    groceries = "".join(f"- [ ] Buy item {number}\n" for number in range(120))
    pouch.start({"2020-01-01.md": "- [ ] #todo File the VAT return", "Shopping.md": groceries})
    assert listed(pouch.recall("what's on my to-do list?"))[:2] == ["File", "Buy"]


def test_a_task_is_read_however_its_spaces_and_its_date_are_typed(pouch, wednesday):
    lines = [
        *("- [ ] Pay it 📅\xa02031-03-14", "- [ ]\xa0Pay it 📅 2031-03-14"),
        *("-\xa0[\xa0] Pay it 📅\u202f2031-3-14", "- [ ] Pay it 📅\u200b 14.03.2031"),
        *("* [ ] Pay it [due:: March 14, 2031]", "- [ ] Pay it 📅 [[Daily/2031-03-14|Friday]]"),
        *("- [ ] Pay it (due:: 2031-03-14T09:00)", "- TODO\xa0Pay it due: 14th March 2031"),
    ]
    text = pouch.start({"A.md": "\n".join(lines)}).recall("What's due on Friday?")
    assert text.count("> - [ ] Pay it (due 2031-03-14) — A.md") == len(lines)


def test_a_follow_up_is_understood_on_each_transport(either):
    either.start({"A.md": "- [ ] Sweep it 📅 2031-03-14"})
    either.hub.turn(memhub.Turn("What's due today?", "Nothing."))
    assert listed(either.recall("And on 14 March 2031?")) == ["Sweep"]


def test_a_task_is_finished_whatever_was_added_as_it_was_ticked(pouch, wednesday):
    pairs = {
        "Email Sam #work": "[x] Email Sam #work #done",
        "09:00 - 10:00 Write report": "[x] 14:00 - 15:00 Write report",
        "Pay [[Council tax]]": "[x] Pay [[Bills/Council tax|Council tax]]",
        "Book vet": "[x] Book vet ✅ 2031-03-05 14:32",
        "Ring bank": "[x] Ring bank @done(2031-03-05 10:12)",
        "Get quote": "[x] Get quote 🆔 abc123",
        "Read lease": "[x] Read lease @{2031-03-05} @@{10:00}",
        "Wash car": "[ ] ~~Wash car~~ ✅ 2031-03-05",
        "Oil chain": "[✓] Oil chain 📅 2031-03-05",
        "Sell sofa": "[~] Sell sofa ❌ 2031-03-05",
        "Send invoice #acme": "[x] Send invoice #globex",
        "Book the 10:30 train": "[x] Book the 11:30 train",
    }
    pouch.write({"2031-03-01.md": "".join(f"- [ ] {each}\n" for each in pairs)})
    pouch.start({"2031-03-05.md": "".join(f"- {each}\n" for each in pairs.values())})
    text = pouch.recall("What's still open?")
    assert (listed(text), "notes: 2," in text) == (["Send", "Book"], True)


@pytest.mark.parametrize(
    "names",
    [
        ("2031-W09", "2031-W10"),
        ("2031-01", "2031-02"),
        ("March 3, 2031", "Mar 4th, 2031"),
        ("28 February 2031", "4. März 2031"),
        ("28-02-2031", "04-03-2031"),
    ],
)
def test_tasks_are_carried_over_in_periodic_notes_of_any_name(pouch, wednesday, names):
    daily = '{"daily": {"enabled": true, "format": "DD-MM-YYYY", "template": "Meta/Day"}}'
    pouch.write(
        {".obsidian/plugins/periodic-notes/data.json": daily, "Meta/Day.md": "- [ ] Run it"}
    )
    pouch.write({f"{names[0]}.md": "- [ ] Mend it\n- [ ] Sell it"})
    pouch.start({f"{names[1]}.md": "- [ ] Mend it\n- [x] Sell it"})
    assert listed(pouch.recall("What's still open?")) == ["Mend"]


def test_the_tasks_plugins_own_statuses_are_followed(pouch):
    tasks = "- [w] Chase it\n- [>] Drop it\n- [d] File it 📅 2031-03-01\n- [q] Quote it"
    pouch.start({"A.md": tasks}, reindex_seconds=0)
    assert listed(pouch.recall("What's still open?")) == ["File", "Drop"]
    kinds = {"w": "IN_PROGRESS", ">": "CANCELLED", "d": "DONE", "q": "TODO"}
    statuses = [{"symbol": symbol, "type": kind} for symbol, kind in kinds.items()]
    settings = json.dumps({"statusSettings": {"customStatuses": statuses}})
    pouch.write({".obsidian/plugins/obsidian-tasks-plugin/data.json": settings})
    assert listed(pouch.recall("What's still open?")) == ["Chase"]


def test_a_due_day_is_read_as_other_plugins_and_people_write_it(pouch, wednesday):
    days = [
        *("due 2031-03-14", "**Due:** 2031-03-14", "@[[2031-03-14]]", "📅 Fri 14 Mar 2031"),
        *("📅 2031\u201103\u201114", "📅\u200e2031-03-14", "\n  [due:: 2031-03-14]"),
        *("📅 14. März 2031", "(@2031-03-14)", "⏰ 2031-03-14"),
    ]
    pouch.start({"A.md": "".join(f"- [ ] Pay it {each}\n" for each in days)})
    text = pouch.recall("What's due on Friday?")
    assert len(re.findall(r"Pay it \((?:due|scheduled) 2031-03-14\)", text)) == len(days)


def test_an_ambiguous_due_day_follows_the_vault(pouch, wednesday):
    pouch.start({"A.md": "- [ ] Pay it 📅 04/03/2031", "B.md": "- [ ] Sell it 📅 25/03/2031"})
    assert "Pay it (due 2031-03-04, overdue)" in pouch.recall("What's overdue?")
