import json

import pytest

from posvc.metrics.java import java_problem


@pytest.fixture(scope="session")
def java():
    if problem := java_problem():
        pytest.skip(problem)


@pytest.fixture(scope="session")
def scn(data):
    """SCN's captions of MSVD's test split."""
    lines = (data / "golden/scn_msvd_test.txt").read_text().splitlines()
    return {f"vid{number}": line for number, line in enumerate(lines, 1301)}


@pytest.fixture
def save_results(tmp_path):
    def save(pairs):
        path = tmp_path / "results.json"
        path.write_text(json.dumps([{"image_id": clip, "caption": text} for clip, text in pairs]))
        return path

    return save
