import numpy as np
import pytest

from tests.report.results import Results


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path)


@pytest.fixture(scope="session")
def moving_square(tmp_path_factory):
    """Two seconds in which a red square crosses from left to right."""
    import av  # GPU tests are collected on machines without it

    path = tmp_path_factory.mktemp("video") / "<b>square & co.mp4"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=8, width=96, height=48)
        for step in range(16):
            picture = np.full((48, 96, 3), 60, np.uint8)
            picture[12:36, 10 + 2 * step : 34 + 2 * step] = (255, 120, 0)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())
    return path
