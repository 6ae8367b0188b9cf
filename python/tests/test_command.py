"""The command starts through Python, and behaves as the plain binary does."""

import signal
import subprocess
import sys

import pytest
from conftest import FIXTURES, HTLOG, SUBMITTED

import htlog


@pytest.mark.parametrize("program", [[HTLOG], [sys.executable, "-m", "htlog"]])
def test_exit_statuses(program):
    def run(*words):
        return subprocess.run([*program, *words], capture_output=True, text=True, check=False)

    assert run("--version").stdout == f"htlog {htlog.__version__}\n"
    held = run("holds", FIXTURES / "pool/memory.log")
    assert (held.returncode, "condor_qedit" in held.stdout) == (1, True)
    wrong = run("status", "--no-such-flag")
    assert (wrong.returncode, "Usage: htlog status" in wrong.stderr) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly(number, log):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts a background job, as these tests may be, with SIGINT ignored.
    with subprocess.Popen(
        [HTLOG, "tail", log], **pipes, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert (process.wait(timeout=30), process.stderr.read()) == (-number, b"")


def test_a_closed_pipe_is_a_quiet_success(log):
    log.write_text(SUBMITTED * 20_000)
    with subprocess.Popen([HTLOG, "events", log], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(timeout=30), process.stderr.read()) == (0, b"")


def test_a_name_that_is_not_utf8(log):
    odd = log.rename(log.with_name("caf\udce9.log"))
    assert b"1 idle" in subprocess.check_output([HTLOG, odd])
    assert htlog.read(odd).counts.idle == 1


def test_it_does_not_import_the_module():
    started = subprocess.run([sys.executable, "-X", "importtime", HTLOG, "-V"], capture_output=True, check=True)
    imported = {line.split(b"|")[-1].strip() for line in started.stderr.splitlines()}
    assert b"_htlog" in imported
    assert not imported & {b"htlog", b"dataclasses", b"json"}
