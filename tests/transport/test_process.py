from contextlib import closing
from pathlib import Path

import pytest

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.errors import TimedOutError
from leakbench.transport.log import LOG_BYTES, ProcessLog
from leakbench.transport.process import LineProcess, run_command
from tests.targets.support import eventually, is_gone

LARGE = b"x" * 1_000_000


def shell(script, data=b"", log=None, timeout=30):
    return run_command(["sh", "-c", script], data, log, Limits(), timeout)


@pytest.mark.parametrize("script", ["sleep 600", "exec >&-; sleep 600"])
def test_a_command_that_never_reads_times_out(script):
    with pytest.raises(TimedOutError):
        shell(script, LARGE, timeout=0.2)


def test_a_line_process_that_stops_reading_times_out():
    argv = ["sh", "-c", "head -c 1 > /dev/null; sleep 600"]
    with closing(ProcessLog(None)) as log:
        process = LineProcess(argv, log, Limits(), 30)
        with pytest.raises(TimedOutError):
            process.exchange(LARGE, 0.2)
        process.kill()


def test_a_command_may_answer_without_reading():
    assert shell("echo done", LARGE) == b"done\n"


def test_a_background_child_neither_delays_the_reply_nor_survives():
    pid = int(shell("sleep 600 & echo $!"))
    assert eventually(lambda: is_gone(pid))


def test_a_file_that_is_no_program_is_a_call_error():
    Path("script").touch(mode=0o700)
    with pytest.raises(CallError, match="could not start"):
        run_command(["./script"], b"", None, Limits(), 30)


def test_a_full_log_stops_growing_and_blocks_nothing():
    with closing(ProcessLog(Path("log"))) as log:
        assert shell(f"head -c {2 * LOG_BYTES} /dev/zero >&2; echo done", log=log) == b"done\n"
    assert Path("log").stat().st_size == LOG_BYTES
