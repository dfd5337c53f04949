import pytest

from tests.runtime.scripts import finish, start


@pytest.fixture
def run(tmp_path):
    return lambda code, **options: finish(start(tmp_path, code, **options))
