"""No process outlives its run, whatever it does and however leakbench ends."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.log import ProcessLog
from leakbench.transport.process import run_command
from tests.targets.support import children, eventually, is_gone

# It leaves its group and its parent, and lets go of every pipe.
DAEMON = (
    "import os, time\n"
    "if os.fork(): os.wait(); os._exit(0)\n"
    "os.setsid()\n"
    "if pid := os.fork(): open('daemon', 'w').write(str(pid)); os._exit(0)\n"
    "os.closerange(0, 3); time.sleep(600)\n"
)
START_DAEMON = [sys.executable, "-S", "-c", DAEMON]
PARENT = """
import threading
from leakbench.config import Limits
from leakbench.transport.log import ProcessLog
from leakbench.transport.process import LineProcess, run_command
from leakbench.transport.python_process import PythonProcess

log, limits = ProcessLog(None), Limits()
run_command({start_daemon!r}, b"", log, limits, 60)
unmarked = ["env", "-i", "/bin/sh", "-c", "trap '' TERM HUP; echo $$ > command; exec sleep 600"]
threading.Thread(target=run_command, args=(unmarked, b"", log, limits, 600)).start()
script = "head -c 1 > /dev/null; echo $$ > lines; exec sleep 600"
lines = LineProcess(["sh", "-c", script], log, limits, 60)
hang = "import ctypes, os, pathlib; pathlib.Path('worker').write_text(str(os.getpid()));"
PythonProcess(exec, log, limits, 60).exchange(hang.encode() + b"ctypes.PyDLL(None).sleep(600)", 600)
"""


def pid_in(name):
    assert eventually(lambda: Path(name).exists() and Path(name).read_text())
    return int(Path(name).read_text())


def test_a_daemon_serves_later_calls_and_ends_with_its_target():
    before = children()
    with closing(ProcessLog(None)) as log:
        run_command(START_DAEMON, b"", log, Limits(), 30)
        assert not is_gone(pid_in("daemon"))
    assert eventually(lambda: is_gone(pid_in("daemon")))
    assert children() <= before


def test_closing_one_target_leaves_another_alone():
    with closing(ProcessLog(None)) as log:
        run_command(START_DAEMON, b"", log, Limits(), 30)
        assert run_command(["echo"], b"", None, Limits(), 30) == b"\n"
        assert not is_gone(pid_in("daemon"))


def test_closing_from_another_thread_fails_the_call_and_starts_no_other():
    log, hang = ProcessLog(None), ["sh", "-c", "echo $$ > command; sleep 600"]
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(run_command, hang, b"", log, Limits(), 600)
        pid_in("command")
        log.close()
        with pytest.raises(CallError, match="signal 9"):
            call.result()
    with pytest.raises(CallError, match="closed"):
        run_command(hang, b"", log, Limits(), 600)


def test_every_kind_of_child_ends_when_leakbench_and_its_group_are_killed():
    argv = [sys.executable, "-c", PARENT.format(start_daemon=START_DAEMON)]
    with subprocess.Popen(argv, start_new_session=True) as parent:
        try:
            pids = [pid_in(name) for name in ("daemon", "command", "lines", "worker")]
            assert not any(map(is_gone, pids))
        finally:
            os.killpg(parent.pid, signal.SIGKILL)
    assert eventually(lambda: all(map(is_gone, pids)))
