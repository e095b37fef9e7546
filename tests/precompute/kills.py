"""Killing a writer at any line."""

import itertools
import os
import signal
import sys

import pytest

from lcsrec._core import atomic
from lcsrec._store import growing, writer


def killed_at(step, call):
    """Run in a child that gets SIGKILL at its step-th line of writing code. False if it ended."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    lines = itertools.count()

    def trace(frame, event, argument):
        if next(lines) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    files = {module.__file__ for module in (atomic, growing, writer)}
    sys.settrace(lambda frame, *_: trace if frame.f_code.co_filename in files else None)
    try:
        call()
        os._exit(0)
    finally:
        os._exit(1)
