"""Fuzz memhub's own parsers under caps on time and memory. Needs Linux and memhub's plugins.

    python -m hub.fuzz [--seconds N] [--seed N] [PARSER ...]

Half of the inputs are short jumbles of a format's marks, and half repeat a few marks many times.
An input is printed if it raises, passes a cap, or costs far more than four times as much at four
times the size. Add it to tests/formats/test_hostile_input.py once it is mended.
"""

import argparse
import random
import resource
import signal
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))
from parsers import PARSERS, pumped

SIZE = 6_000
MOST_SECONDS = 3
MOST_BYTES = 1_000_000_000

COMMON = [
    *" \t\n\r\0a1.:,-",
    "\n",
    "\n",
    "\n\n",
    "  ",
    "word ",
    "Tea",
    "é",
    "京",
    "\ud800",
    "\u2028",
]
MARKDOWN = [*"#>*+_=~`|[]()<\\!%", "# ", "- ", "1. ", "> ", "```", "~~~", "---", "|-|", "|a|b|\n"]
MARKDOWN += ["%%", "<!--", "-->", "<div>", "[a]: ", "[^1]: ", "|-|-|\n", "[[", "]]", "::", "===\n"]
MARKS = {
    "passages": MARKDOWN,
    "frontmatter": [
        *"[]{}&*!|>?'\"#%@",
        "---\n",
        "a: ",
        "- ",
        "&a ",
        "*a ",
        "k:\n ",
        "{{",
        "...\n",
    ],
    "provider": [
        *MARKDOWN,
        *("<a>\n", "</a>\n", "[0.5] ", " (id=1", "(memory) ", "2031-02-03", "**", "Likes:\n", "A:"),
        *("<memory-context>", "</", "memory", "[System note: ", "## [a", "## [a: b]", "evidence=["),
    ],
    "memory": ["§", "\n§\n", " § ", "\ufeff", "\u200d", "\u0301", "ignore ", "curl ", "$", "<!--"],
    "masking": [
        *("eyJ", "sk-", "ghp_", "token", "key", "=", '"', "_", "://", "@", "Bearer ", "aB" * 32),
        *(
            "-----BEGIN PRIVATE KEY-----",
            "-----END PRIVATE KEY-----",
            "password: ",
            "\\n",
            "{",
            "$",
        ),
    ],
}


def cost(parse, text):
    """The CPU seconds, and the characters of the result."""
    began = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    try:
        chars = sum(map(len, parse(text)))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - began, chars


def fault(parse, parts, size):
    try:
        seconds, chars = cost(parse, pumped(parts, size))
        if size and (seconds > 0.002 or chars > 20 * size):
            more_seconds, more_chars = cost(parse, pumped(parts, 4 * size))
            if more_chars > 9 * max(chars, size):
                return f"its result grows {more_chars / chars:.0f} times"
            if more_seconds > max(9 * seconds, 0.05):
                again = (
                    cost(parse, pumped(parts, 4 * size))[0] / cost(parse, pumped(parts, size))[0]
                )
                return f"its time grows {again:.0f} times" if again > 9 else ""
    except Exception as error:
        return repr(error)[:100]
    return ""


def shrunk(parse, parts, size):
    for place in range(len(parts)):
        if parts[place] and fault(parse, fewer := (*parts[:place], "", *parts[place + 1 :]), size):
            parts = fewer
    return parts


def fuzz(name, seconds, chance):
    def jumble(least, most):
        marks = chance.sample([MARKS[name], MARKS[name] + COMMON, MARKS[name] + COMMON * 3], 1)[0]
        return "".join(chance.choices(marks, k=chance.randint(least, most)))

    parse, tried, found = PARSERS[name], 0, set()
    end = time.process_time() + seconds
    while time.process_time() < end:
        long = (jumble(0, 3), jumble(1, 3), jumble(0, 2), jumble(0, 3), jumble(0, 2))
        for parts, size in (((jumble(1, 30),), 0), (long, SIZE)):
            tried += 1
            if why := fault(parse, parts, size):
                found.add(parts := shrunk(parse, parts, size))
                print(f"{name}: {parts!r}: {why}", flush=True)
    print(f"{name}: {tried:,} inputs, {len(found)} faults", flush=True)
    return found


def out_of_time(*_):
    raise TimeoutError(f"over {MOST_SECONDS} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", default=list(PARSERS))
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, for each parser")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    signal.signal(signal.SIGVTALRM, out_of_time)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    faults = [fuzz(name, args.seconds, random.Random(args.seed)) for name in args.parsers]
    sys.exit(any(faults))


if __name__ == "__main__":
    main()
