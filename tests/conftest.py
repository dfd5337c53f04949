import json
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.cli.commands import Command

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
TINY_SIZES = {
    "FEW_ROWS": 3,
    "BLOCK_ROWS": 16,
    "MASK_ROWS": 16,
    "SCAN_ROWS": 16,
    "TASK_ROWS": 5,
    "ROWS_PER_RUN": 1,
    "ROWS_PER_BUCKET": 3,
    "ROWS_PER_THREAD": 4,
    "ROWS_PER_BIN": 1,
    "ROWS_PER_GROUP": 1,
    "MIN_ROUND_ROWS": 1,
    "FEW_DISTINCT": 4,
    "ONE_CALL_ROWS": 3,
    "RARE_BLOCK_ROWS": 16,
    "ROWS_PER_POSITION": 1,
    "ROWS_PER_CLUSTER": 1,
    "STRETCH": 2,
    "TOLERATED_CROWDING": 2,
}


ROUTES = {
    "direct": {},
    "indexed": TINY_SIZES | {"RARE": 1},
    "bucketed": TINY_SIZES | {"RARE": 10**9, "VERY_RARE": 10**9},
}


@pytest.fixture(params=ROUTES)
def route(request, monkeypatch):
    """Run as shipped, and then with sizes that send a few rows down each path of large inputs."""
    modules = [module for name, module in sys.modules.items() if name.startswith("fastroc._")]
    for name, size in ROUTES[request.param].items():
        owners = [module for module in modules if hasattr(module, name)]
        assert owners, f"{name} no longer exists"
        for module in owners:
            monkeypatch.setattr(module, name, size)


@pytest.fixture(scope="session")
def data_folder():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data are not beside this checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def reference(data_folder):
    entries = json.loads((data_folder / "reference.json").read_text())
    return {name: entry["value"] for name, entry in entries.items()}


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys, tmp_path)
