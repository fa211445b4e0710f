import base64
import json
import random
import string
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import memhub
from memhub import Item, Write, mask_secrets
from toys import Says, example_home

MASK = "[secret masked]"
chance = random.Random(0)


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(chance.choices(alphabet, k=length))


def segment(**claims):
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")


def private_key(kind, width):
    lines = textwrap.wrap(base64.b64encode(chance.randbytes(500)).decode(), width)
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----"])


KEY = "ghp_" + made_up(36)
KEYS = {
    "github": KEY,
    "anthropic": f"sk-ant-api03-{made_up(93)}AA",
    "openai": f"sk-proj-{made_up(74)}T3BlbkFJ{made_up(74)}",
    "openrouter": "sk-or-v1-" + made_up(64, "0123456789abcdef"),
    "aws": "AKIA" + made_up(16, string.ascii_uppercase),
    "google": "AIza" + made_up(35),
    "telegram": "123456789:AA" + made_up(33),
    "gitlab": "glpat-" + made_up(20),
    "gitlab, routable": f"glpat-{made_up(27)}.01.{made_up(9, string.digits)}",
    "slack": f"xoxb-{made_up(12, string.digits)}-{made_up(12, string.digits)}-{made_up(24)}",
    "stripe": "sk_live_" + made_up(24),
    "sendgrid": f"SG.{made_up(22)}.{made_up(43)}",
    "discord": f"M{made_up(25)}.{made_up(6)}.{made_up(38)}",
    "mailchimp": made_up(32, "0123456789abcdef") + "-us12",
    "jwt": f"{segment(alg='HS256')}.{segment(sub='ines', role='admin')}.{made_up(43)}",
}
PRIVATE_KEYS = [
    private_key("RSA PRIVATE KEY", 64),
    private_key("OPENSSH PRIVATE KEY", 70),
    private_key("PGP PRIVATE KEY BLOCK", 64),
]


def leaks(secret, text):
    words = (word for word in secret.split() if "-----" not in word)
    return any(word[at : at + 12] in text for word in words for at in range(len(word) - 11))


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_is_masked_and_the_rest_is_intact(kind):
    frames = ["Use {} now.", "`{}`", "_{}_", "|a|{}|", "密钥是{}。", "a\\n{}", "\ud800 {}"]
    for frame in [*frames, "word " * 6550 + "{} end"]:
        assert mask_secrets(frame.format(KEYS[kind])) == frame.format(MASK)


@pytest.mark.parametrize(
    "frame",
    [
        "api_key: {}",
        "API key: {}",
        "ACME_TOKEN={}",
        "NEXT_AUTH_SECRET={}",
        "PAGE_ACCESS_TOKEN={}",
        "The token for Claude Code is {}",
        "The API key for my door camera is {}",
        "the secret key in the config file is {}",
        "Our product API key is {}",
        "Authorization: Bearer {}",
        "redis://me:{}@db",
        "our secret key is {} and it expires in May",
        "The token for the weather service is `{}`.",
        "Use {} as the API key",
        "Weather token:\n{}",
        "The wifi is down and the deploy key is {}",
        "https://example.com/tides?key={}&town=Leeds",
        '{{"clientSecret": "{}"}}',
    ],
)
def test_a_key_of_no_known_format_is_masked_by_its_name(frame):
    assert mask_secrets(frame.format(made_up(32))) == frame.format(MASK)


@pytest.mark.parametrize(
    "frame",
    [
        *("export SMTP_PASSWORD={} && run", 'DB_PASS="{}"', "password={}", "db_password: {}"),
        *("DB_PW    = {}", "mysql --password {} shop", "curl -s -u ines:{} localhost"),
    ],
)
def test_a_password_that_is_assigned_to_a_name_is_masked(frame):
    for password in ("hunter2!x", "/x9Kd82ksLq", "$k9Kd82ksLq", "<k9Kd82ksLq", "a1b(c2d3e4"):
        assert mask_secrets(frame.format(password)) == frame.format(MASK)


@pytest.mark.parametrize("key", ["kdjwqpzmxnvbtrlsyhgfcaeu", "Q7RB2VLP9STK4WMZ"])
def test_a_key_in_one_case_is_masked(key):
    assert mask_secrets(f"The key for the shop is {key}.") == f"The key for the shop is {MASK}."


@pytest.mark.parametrize(
    "text",
    [
        "export API_KEY=$KEY MAX_TOKENS=4096 SSH_KEY=~/.ssh/id_ed25519 DB_PASSWORD=<yours>",
        "sorted(rows, key=lambda row: row.day); password = getpass(); pass_rate=0.95",
        f"The key change is in commit {made_up(40, '0123456789abcdef')}",
        f"The key dates are at https://example.com/d/{made_up(40)}/edit",
        f"The wifi key is {made_up(24)}",
        f"SSID=Attic\nPASSWORD={made_up(12)}",
        "See sk-learn-tutorial-notes and secret_santa_list_2031.md",
        "The door code is 4417. Gate PIN: 990231",
        "wifi password: correct-horse-battery",
        f"WIFI_PASSWORD={made_up(24)}",
        f"Wi-Fi key: {made_up(24)}",
        f"Network: Attic\nPassword: {made_up(63)}",
        "Pat's parcel is 1Z999AA10123456784. Travis is on booking BA2490LHRJFK20260304.",
        "The key thing: my IBAN is GB29NWBK60161331926819",
        "The car key for VIN 1HGCM82633A004352 is in the drawer",
        "Turkey: TR330006100519786457841326",
        f"next_page_token={made_up(24)}, and the public key is {made_up(32)}",
        "The secret: more butter. Key: under the mat.",
        f"commit {made_up(40, '0123456789abcdef')}, sha256 {made_up(64, '0123456789abcdef')}",
        "It was incomprehensible... on 2031-02-03T10… in parseTideTable…",
        "The file starts with -----BEGIN RSA PRIVATE KEY----- and so on.",
    ],
)
def test_what_a_person_wants_recalled_stays(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize("key", PRIVATE_KEYS, ids=["rsa", "openssh", "pgp"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n> ", " ", "\\n"])
def test_any_lines_of_a_private_key_are_masked(key, line_end):
    lines = key.split("\n")
    for first in range(len(lines) - 2):
        for last in range(first + 2, len(lines) + 1):
            masked = mask_secrets(f"Before\n{line_end.join(lines[first:last])}\nAfter")
            assert not leaks(key, masked)
            assert (masked[:7], masked[-6:]) == ("Before\n", "\nAfter")


@pytest.mark.parametrize("kind", ["github", "anthropic", "openrouter", "google"])
def test_a_key_that_a_plugin_cut_at_an_ellipsis_is_masked(kind):
    key = KEYS[kind]
    for cut in (f"{key[:30]}…", f"{key[:30]}...", f"…{key[-25:]}"):
        assert not leaks(key, mask_secrets(f"Use {cut} now"))


@given(st.lists(st.sampled_from([*KEYS.values(), *PRIVATE_KEYS, "api_key:", "password:", "tea"])))
def test_masking_twice_changes_nothing_more(words):
    masked = mask_secrets(" ".join(words))
    assert mask_secrets(masked) == masked


class Leaks:
    @memhub.hookimpl
    def memhub_prefetch(self, explain):
        explain(f"{'n' * 480} {KEY}")
        yield Item(f"Deploy with {KEY} on Fridays.", f"{KEY}.md", section=KEY, source=KEY)
        yield Item(f"{'x' * 60} {KEY}")

    @memhub.hookimpl
    def memhub_system_prompt(self):
        return f"Profile: {KEY}"

    @memhub.hookimpl
    def memhub_compress(self):
        return f"{'c' * 5975} {KEY}"

    @memhub.hookimpl
    def memhub_tools(self):
        return [self.lookup, self.fail, memhub.Tool("raw", "Raw.", {}, lambda *_: f"it is {KEY}")]

    def lookup(self, text: str = "") -> dict:
        """Look."""
        return {"hits": [f"line\n{KEY}", PRIVATE_KEYS[0]], "api_key": KEY[4:], "count": 2}

    def fail(self) -> None:
        """Fail."""
        raise ValueError(f"{'e' * 480} {KEY}")


def everything_said(hub):
    said = [hub.prefetch(f"{'q' * 180} {KEY}").text, hub.system_prompt(), hub.compress([])]
    said += map(hub.call, ["lookup", "fail", "raw"])
    return [*said, json.dumps(list(hub.records.newest_first()))]


def test_no_part_of_a_key_reaches_the_model_or_the_records(make_hub):
    hub = make_hub(Leaks)
    assert [text for text in everything_said(hub) if leaks(KEY, text)] == []
    assert f"Deploy with {MASK} on Fridays." in hub.prefetch("x").text
    result = {"hits": [f"line\n{MASK}", MASK], "api_key": MASK, "count": 2}
    assert json.loads(hub.call("lookup")) == result


def test_a_setting_turns_masking_off(make_hub):
    block, prompt, _, result, _, raw, records = everything_said(
        make_hub(Leaks, settings={"mask_secrets": False})
    )
    assert all(KEY in text for text in (block, prompt, result, raw, records))


def test_a_key_that_the_budget_or_a_short_form_cuts_does_not_leak(make_hub):
    text = f"The token {KEY} {'and more ' * 50}"
    for item in (f"{'word ' * 12}{KEY}{' word' * 50}", Item(text, short=f"{text[:40]}…")):
        block = make_hub(Says(item), settings={"budget_chars": 95}).prefetch("x").text
        assert block
        assert not leaks(KEY, block)


@pytest.mark.parametrize("where", ["system_prompt", "injected"])
def test_the_model_is_not_told_again_what_it_has_masked_or_not(make_hub, where):
    fact, seen = f"The token is {KEY}.", []

    class Agent(memhub.Agent):
        def system_prompt(self):
            return f"MEMORY\n{fact}\n" if where == "system_prompt" else ""

        def injected(self):
            return seen

    hub = make_hub(Says(Item(fact)), agent=Agent())
    seen.append(hub.prefetch("token?").text)
    assert (bool(seen[0]), hub.prefetch("token?").text) == (where == "injected", "")


def test_a_key_from_the_environment_is_masked_whatever_its_format(make_hub, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", key := made_up(30))
    monkeypatch.setenv("OLLAMA_API_KEY", "placeholder")
    block = make_hub(Says(f"A placeholder, then {key}.")).prefetch("x").text
    assert block.endswith(f"A placeholder, then {MASK}.")


def test_a_mirrored_key_leaks_through_neither_its_note_nor_the_notes_name(make_hub, home):
    example_home(home)
    hub = make_hub("mindpouch")
    memhub.write_text(home / "memories/USER.md", entry := f"The kiln controller token is {KEY}")
    hub.write(Write("add", "user", entry))
    assert hub.flush()
    result = hub.call("mindpouch_search", {"query": "kiln controller token"})
    assert f"The kiln controller token is {MASK}" in result
    assert not leaks(KEY, result)
    named = Item(entry, f"The kiln controller token is {KEY.replace('_', ' ')} m-1.md")
    assert not leaks(KEY, make_hub(Says(named)).prefetch("x").text)


def test_no_key_reaches_a_vault_file_or_its_name(make_hub, home):
    example_home(home)
    token, old = made_up(24), made_up(24)
    entries = [f"GitLab access: {KEYS['gitlab']}", f"The weather token is {token}"]
    memhub.write_text(home / "memories/USER.md", "\n§\n".join(entries))
    hub = make_hub("mindpouch")
    hub.write(Write("add", "user", f"The tide token is {old}"))
    hub.write(Write("remove", "user", "", f"The tide token is {old}"))
    for entry in entries:
        hub.write(Write("add", "user", entry))
    result = hub.call("mindpouch_remember", {"content": f"Kiln key: {old}"})
    hub.call("mindpouch_ask", {"question": f"Does the token {token} still work?"})
    hub.event(memhub.Event("queue_prefetch", {"query": "tea"}))
    assert hub.flush()
    written = [path for path in home.rglob("*.md") if "Mindpouch" in path.parts]
    everything = "\n".join(f"{path.name}\n{path.read_text()}" for path in written)
    assert not any(leaks(key, everything) for key in (KEYS["gitlab"], token, old))
    assert "was masked" in result
    assert len([path for path in written if "weather token" in path.name]) == 1
    assert f"The weather token is {MASK}" in hub.prefetch("what is the weather token?").text
    assert "tide token" not in hub.prefetch("what is the tide token?").text


def test_a_mask_cannot_be_saved_over_the_secret(make_hub):
    assert "would lose" in make_hub(Leaks).call("lookup", {"text": f"The token is {MASK}."})
