import threading

import pytest

import memhub
from memhub.testing import check_plugin
from toys import Says


class ReadsInConstructor:
    def __init__(self, host):
        (host.home / "memhub.json").read_text()


class Slow:
    @memhub.hookimpl
    def memhub_prefetch(self):
        threading.Event().wait(1)


class Misspelt:
    @memhub.hookimpl
    def memhub_tool(self): ...


def with_tool(parameters, handler=lambda arguments, session: {}):
    tool = memhub.Tool("t", "A tool.", parameters, handler)
    return type("Tooled", (), {"memhub_tools": memhub.hookimpl(lambda self: [tool])})


NEEDS_X = {"type": "object", "properties": {"x": {"type": "string"}}, "required": ["x"]}


@pytest.mark.parametrize(
    ("plugin", "failure"),
    [
        (ReadsInConstructor, "constructor does I/O"),
        (Slow, "it was late"),
        (Says("always"), "not silent on nonsense"),
        (Misspelt, "does not load"),
        (with_tool({}), 'needs "type": "object"'),
        (
            with_tool({"type": "object", "properties": {"x": {"type": "str"}}}),
            r"invalid at \$.properties.x.type",
        ),
        (with_tool({"type": "object", "required": ["x"]}), "not among its properties"),
        (with_tool(NEEDS_X), "took the bad arguments"),
        (with_tool(NEEDS_X, lambda arguments, session: arguments["x"].upper()), "crashed"),
    ],
)
def test_a_deliberately_bad_plugin_fails_the_contract(home, plugin, failure):
    (home / "memhub.json").write_text('{"plugins": {"slow": {"deadline_s": 0.05}}}')
    with pytest.raises(AssertionError, match=failure):
        check_plugin(plugin, home)
