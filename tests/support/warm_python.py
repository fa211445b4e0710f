"""A Python that has its slow imports behind it, and forks a process for each command.

Most of a short process's time goes to importing. Each fork is still a process of its own, with
the test's variables, folder and streams. The install and MCP tests start from nothing instead.
"""

import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

_GUARD = str(Path(__file__).with_name("guard"))


def start(command, preload, env=None, cwd=None, **streams):
    """As `subprocess.Popen`, for `python -P SCRIPT ...` or `python -P -m MODULE ...`."""
    env = dict(os.environ if env is None else env)
    is_alike = _interpreter_settings(env) == _AT_START and _GUARD in env.get("PYTHONPATH", "")
    if sys.platform == "linux" and command[0] == sys.executable and is_alike:
        return _Fork(_server(preload), list(map(str, command[2:])), env, cwd, streams)
    return subprocess.Popen(command, env=env, cwd=cwd, encoding="utf-8", **streams)


def _interpreter_settings(env):
    names = (name for name in env if name.startswith(("PYTHON", "LANG", "LC_", "TZ")))
    return {name: env[name] for name in names if name != "PYTHONPATH"}


_AT_START = _interpreter_settings(os.environ)


@cache
def _server(preload):
    """Its socket. It ends when this process does."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", __file__, *preload]
        env = os.environ | {"PYTHONPATH": _GUARD}
        return ours, subprocess.Popen(command, stdin=theirs, env=env)


class _Fork:
    """What the tests use of `Popen`. A stream that is given is a pipe."""

    def __init__(self, server, arguments, env, cwd, streams):
        sent, self.returncode = [], None
        for number, name in enumerate(("stdin", "stdout", "stderr", "reports")):
            if name in streams or name == "reports":
                ours, theirs = os.pipe()[:: 1 if number else -1]
                setattr(self, name, open(ours, "r" if number else "w", encoding="utf-8"))  # noqa: SIM115
            sent.append(theirs if hasattr(self, name) else os.dup(number))
        request = json.dumps([arguments, env, str(cwd or Path.cwd())])
        socket.send_fds(server[0], [request.encode()], sent)
        for descriptor in sent:
            os.close(descriptor)
        self.pid = int(self.reports.readline())

    def communicate(self, input="", timeout=None):
        """pytest's own time limit serves for `timeout`."""
        with ThreadPoolExecutor() as pool:
            outputs = [getattr(self, name, None) for name in ("stdout", "stderr")]
            read = [each and pool.submit(_read_all, each) for each in outputs]
            try:
                with suppress(BrokenPipeError), self.stdin:
                    self.stdin.write(input)
                self.wait()
            finally:
                self.kill()
        return [each and each.result() for each in read]

    def wait(self):
        if self.returncode is None:
            self.returncode = int(_read_all(self.reports))
        return self.returncode

    def kill(self):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


def _read_all(stream):
    with stream:
        return stream.read()


def _serve():
    """Returns in each new process, with what it is to run."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while (received := socket.recv_fds(requests, 1 << 20, 4))[0]:
        request, (*streams, reports) = received[:2]
        if not os.fork():
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return _fork_and_report(json.loads(request), streams, reports)
        for descriptor in (*streams, reports):
            os.close(descriptor)
    raise SystemExit


def _fork_and_report(request, streams, reports):
    pid = os.fork()
    for number, descriptor in enumerate(streams):
        if not pid:
            os.dup2(descriptor, number)
        os.close(descriptor)
    if not pid:
        os.close(reports)
        return request
    os.write(reports, b"%d\n" % pid)
    os.write(reports, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def _become(arguments, env, cwd):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path[:1] = env["PYTHONPATH"].split(os.pathsep)
    for name in ("stdin", "stdout", "stderr"):
        old = getattr(sys, name)  # It remembers the kind of file that it was opened on.
        new = open(old.fileno(), old.mode, 1, old.encoding, old.errors, closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    for module in sys.argv[1:]:
        import_module(module)
    _become(*_serve())
