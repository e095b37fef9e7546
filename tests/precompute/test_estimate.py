"""The dry run against the real one. The bounds are wide, since a busy machine moves both."""

import subprocess
import sys

import pytest

BOTH_RUNS = """
import resource, sys, time
import lcsrec
from lcsrec import Interactions, LCSSimilarity, precompute
numbered = lcsrec.synthetic_data(30_000, 2000, 600_000).interactions
data = Interactions([f"customer-{user:032}" for user in numbered.users], numbered.items)
job = precompute.Job(LCSSimilarity())
guess = precompute.estimate(job, data, 1, path=sys.argv[1])
started = time.process_time()
job.run(data, sys.argv[1], 1)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
print(guess.seconds / (time.process_time() - started), guess.memory_bytes / peak, guess.disk_bytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in Linux's unit")
@pytest.mark.parametrize("name", ["store", "n.csv"])
def test_time_memory_and_disk_with_text_ids(tmp_path, name):
    printed = subprocess.check_output([sys.executable, "-c", BOTH_RUNS, tmp_path / name])
    time_ratio, memory_ratio, disk = map(float, printed.split())
    assert 0.1 < time_ratio < 10
    assert 0.75 < memory_ratio < 2
    written = sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file())
    assert disk == pytest.approx(written, rel=0.2)
