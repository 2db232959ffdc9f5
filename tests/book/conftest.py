import pytest

from mtobs_helpers.files import SOURCES


@pytest.fixture(scope="session")
def site():
    folder = SOURCES / "_build" / "html"
    assert (folder / "index.html").is_file(), "run `make book` first"
    return folder
