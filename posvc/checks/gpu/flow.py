"""The trial of a flow backend."""

import numpy as np

from posvc.checks.gpu.trials import SOURCE_SIZE, Outcome, Setup, Unavailable
from posvc.flow import self_check, tvl1
from posvc.flow.backends import backend_problem, preferred_batch
from posvc.flow.made_frames import like_video, moving_texture, to_and_fro
from posvc.video.sampling import scaled_size


def check_flow(setup: Setup, backend: str) -> Outcome:
    """Every pair of a whole batch is compared. The pairs repeat, which spares the CPU."""
    if problem := backend_problem(backend, median=False):
        raise Unavailable(problem)
    width, height = scaled_size(*SOURCE_SIZE, setup.study().settings.flow.frames)
    pairs, cycle = preferred_batch(backend, height, width, threads=1), 2 * self_check.TRIAL_PAIRS
    frames = to_and_fro(moving_texture(self_check.TRIAL_PAIRS + 1, height, width), pairs + 1)
    expected = self_check.on_cpu(frames[: cycle + 1])[np.arange(pairs) % cycle]
    error = self_check.worst_error(tvl1(frames, backend), expected)

    timed = like_video(pairs + 1, height, width)
    seconds = setup.seconds_of(lambda: tvl1(timed, backend)) / pairs
    speed = f"{1 / seconds:,.0f} pairs/s at {width}x{height}"
    if backend == "triton":
        from posvc.flow.gpu.tuning import best_launch

        speed += f", with {best_launch(height, width)}"
    return Outcome.judged(error, self_check.TOLERANCE[backend], " px", speed, seconds)
