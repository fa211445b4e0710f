"""A child process of overhead.py: times a process's first agent, then each further one."""

import json
import statistics
import sys
import time

import run_agent  # noqa: F401  Importing Hermes is no part of building an agent.
from hermes_state import SessionDB

from hermes_driver import build_agent

database, times = SessionDB(), []
for _ in range(6):
    began = time.perf_counter()
    agent = build_agent(sys.argv[1], database, platform="cli", enabled_toolsets=["hermes-cli"])
    times.append(time.perf_counter() - began)
    time.sleep(0.5)
has_hub = "mindpouch_recall" in agent.valid_tool_names
print(json.dumps([has_hub, times[0], statistics.median(times[1:])]))
