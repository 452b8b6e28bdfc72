import shutil

import pytest

from tests.workflow.pretended import pretended
from tests.workflow.project import Project


@pytest.fixture(scope="session")
def _pretended(tmp_path_factory):
    return pretended(tmp_path_factory.mktemp("pretended"))


@pytest.fixture
def project(_pretended, tmp_path):
    """A copy of a finished run and of the checkout, both free to be changed."""
    shutil.copytree(_pretended.checkout, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path / "work", _pretended.config, tmp_path)
