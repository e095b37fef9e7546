"""Work that cannot fit is refused before it starts, and accepted work stays within the room."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import lcsrec
from lcsrec._core import memory

# Only so much is available, less what the process takes from here on.
IN_LITTLE_ROOM = """
import psutil, types, scipy.linalg, scipy.sparse, joblib, lcsrec
from lcsrec import *
data = synthetic_data({users}, 2000, 10 * {users}).interactions
rss = lambda: psutil.Process().memory_info().rss
start, room = rss(), 200e6
psutil.virtual_memory = lambda: types.SimpleNamespace(available=int(room + start - rss()))
open("/proc/self/clear_refs", "w").write("5")
try:
    {call}
except MemoryError:
    print("refused")
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
assert int(peak.split()[1]) * 1024 - start < room, peak
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan holds freed memory")
@pytest.mark.parametrize(
    ("users", "call", "is_refused"),
    [
        (8000, "LCSSimilarity('rating', 1, kernel='lanes').neighbors(data, 1000, 2)", False),
        (8000, "LCSSimilarity('rating', 1).neighbors(data, 2400)", True),
        (4000, "baselines.Cosine().neighbors(data, 2000, 2)", False),
        (8000, "UserRidge(LCSSimilarity(), 1, landmarks=2000).fit(data)", True),
        (8000, "UserRidge().fit(data)", True),
        (4000, "UserRidge().fit(data)", True),
    ],
)
def test_a_call_is_refused_or_fits(users, call, is_refused):
    code = IN_LITTLE_ROOM.format(users=users, call=call)
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert ("refused" in result.stdout) == is_refused


@pytest.mark.parametrize(
    ("groups", "folder", "names"),
    [
        ("0::/pod/app\n", "pod", ("memory.max", "memory.current", "inactive_file")),
        (
            "5:cpu:/x\n4:memory:/docker/app\n",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, groups, folder, names):
    (tmp_path / "cgroup").write_text(groups)
    (group := tmp_path / folder).mkdir()
    (group / names[0]).write_text("300000000\n")
    (group / names[1]).write_text("250000000\n")
    (group / "memory.stat").write_text(f"anon 7\n{names[2]} 30000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_ALL_GROUPS", tmp_path)
    with pytest.raises(MemoryError, match=r"needs 0\.10 GB, and 0\.08 GB"):
        lcsrec.lcs_matrix([[1]] * 5000)


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_one_long_id_does_not_widen_a_frame(backend):
    users = ["x" * 2000, *map(str, range(999))]
    neighbors = lcsrec.LCSSimilarity().neighbors(
        lcsrec.Interactions(users, np.zeros(1000, int)), 20
    )
    neighbors.to_frame(backend)  # the library's own import is not the point
    tracemalloc.start()
    frame = neighbors.to_frame(backend)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200 * len(frame)
