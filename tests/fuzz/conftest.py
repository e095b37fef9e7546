import itertools
import os
import time

import numpy as np
import pytest


@pytest.fixture
def fuzz():
    """Runs a case on so many seeds or, given LCSREC_FUZZ_SECONDS, on new ones for that long."""

    def run(case, count):
        seconds = float(os.environ.get("LCSREC_FUZZ_SECONDS", 0))
        first = int(os.environ.get("LCSREC_FUZZ_SEED", 0))
        end = time.monotonic() + seconds
        for seed in itertools.count(first):
            if seed - first >= count and time.monotonic() > end:
                print(f"{seed - first:,} cases")
                return
            try:
                case(np.random.default_rng(seed))
            except BaseException as error:
                error.add_note(f"LCSREC_FUZZ_SEED={seed}")
                raise

    return run
