"""Refuse traffic beyond loopback. On PYTHONPATH, this binds the tests' child processes too."""

import atexit
import gc
import os
import sys

LOOPBACK = {"127.0.0.1", "::1", "localhost", "", None}


def refuse_remote_hosts(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if host not in LOOPBACK:
        # The code under test may swallow the error, so leave a trace that fails the test.
        if log := os.environ.get("REFUSED_HOSTS_LOG"):
            with open(log, "a", encoding="utf-8") as file:
                print(host, file=file)
        raise OSError(f"Tests may reach loopback only, not {host}")


sys.addaudithook(refuse_remote_hosts)

# A short process spends a quarter of its time looking for garbage, while importing and at exit.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
