import pytest


@pytest.fixture(autouse=True)
def _folder_for_docstrings(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["folder"] = request.getfixturevalue("tmp_path")
