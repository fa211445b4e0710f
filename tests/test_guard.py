import os
import subprocess
import sys

import pytest

# The guard is an audit hook, so raising its event tries it without touching any socket.
EVENT = "import sys; sys.audit('socket.connect', None, ('remote.invalid', 443))"


def test_traffic_beyond_loopback_is_refused_here_and_in_child_processes(refused_hosts):
    with pytest.raises(OSError, match="loopback only"):
        exec(EVENT)
    child = subprocess.run([sys.executable, "-c", EVENT], capture_output=True, text=True)
    assert "loopback only" in child.stderr
    assert refused_hosts.read_text().split() == ["remote.invalid"] * 2
    os.remove(refused_hosts)
