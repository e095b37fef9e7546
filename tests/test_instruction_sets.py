import os
import subprocess
import sys
from pathlib import Path

import pytest

from lcsrec._kernels import INSTRUCTION_SET, instruction_sets

TESTS = Path(__file__).parent


def python(instruction_set, *arguments):
    environment = os.environ | {"LCSREC_SIMD": instruction_set}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


OTHER_BUILDS = [name for name in instruction_sets() if name != INSTRUCTION_SET]
# One file at a time, so that the cores can share them.
KERNEL_SUITES = [
    *sorted(f"kernels/{file.name}" for file in TESTS.glob("kernels/test_*.py")),
    "similarity/test_lcs.py",
    "recommenders/test_knn.py",
]


@pytest.mark.parametrize("name", OTHER_BUILDS)
def test_a_build_can_be_chosen(name):
    code = "import lcsrec; print(lcsrec._kernels.simd.__name__)"
    assert python(name, "-c", code).stdout.endswith(f"_{name}\n")


@pytest.mark.parametrize("name", OTHER_BUILDS)
@pytest.mark.parametrize("suite", KERNEL_SUITES)
def test_the_other_builds_pass_the_kernel_tests(name, suite):
    # No build changes how Python's objects are read, or scikit-learn. A few normalizations
    # show whether it handles thresholds and ties.
    chosen = (
        "not (test_any_sequences and not (pair or few_texts)) and not transformer "
        "and not (just_below and not sim2) and not (ties and (sim1 or sim4)) "
        "and not several_threads and not memory_follows_the_pairs"
    )
    result = python(
        name, "-m", "pytest", "-qx", "-p", "no:cacheprovider", "-k", chosen, TESTS / suite
    )
    assert result.returncode == 0, result.stdout


def test_an_unknown_set_is_refused():
    assert "LCSREC_SIMD is 'mmx'" in python("mmx", "-c", "import lcsrec").stderr


def test_import_loads_nothing_heavy():
    code = "import lcsrec, sys; lcsrec.Interactions([1], [2], [3], [4]); print(*sys.modules)"
    loaded = python("baseline", "-c", code).stdout.split()
    heavy = {"scipy", "joblib", "pyarrow", "narwhals", "click", "tqdm", "pandas"}
    assert "lcsrec" in loaded
    assert not heavy & set(loaded)


def test_a_set_that_was_not_built_is_passed_over():
    hidden = {f"lcsrec._kernels._{name}": None for name in ("avx2", "avx512")}
    hide = f"import sys; sys.modules.update({hidden})"
    result = python("", "-c", hide + "; import lcsrec; print(lcsrec.INSTRUCTION_SET)")
    assert result.stdout == "baseline\n"
