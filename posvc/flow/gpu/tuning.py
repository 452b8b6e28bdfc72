"""Which launch to use: the fastest on this card, of those that pass their trial.

`triton.autotune` times one launch of one kernel, and looks at no result. Here a launch moves the
pairs on, and a leap changes how many launches there are, so whole batches are timed.
"""

from functools import cache, partial
from threading import Lock
from time import perf_counter

import numpy as np
import triton

from posvc.flow.backends import preferred_batch
from posvc.flow.gpu.batches import Launch, flows_of, parts_for, solve, uploaded
from posvc.flow.made_frames import like_video
from posvc.flow.self_check import Trial

PLAIN = Launch()
OTHERS = (
    Launch(step_warps=8),
    Launch(depth=4, tile=(32, 32)),
    Launch(depth=4, tile=(32, 64)),
    Launch(depth=4, tile=(32, 64), leap_warps=16),
)
TIMINGS = 2  # of each; the least counts, since other jobs may share the card

_one_at_a_time = Lock()
_fastest_first: dict[int, list[Launch]] = {}  # by `parts_for`, so like sizes share one timing


def flows(frames: np.ndarray) -> np.ndarray:
    with _one_at_a_time:
        # The interpreter's speed says nothing, and a trial there takes minutes.
        launch = PLAIN if triton.knobs.runtime.interpret else best_launch(*frames.shape[1:])
    return flows_of(frames, launch)


@cache
def best_launch(height: int, width: int) -> Launch:
    trial = Trial("triton", partial(flows_of, launch=PLAIN), height, width)

    @cache
    def is_right(launch: Launch) -> bool:
        name = f"Triton with {launch}"
        return launch == PLAIN or trial.admits(name, partial(flows_of, launch=launch))

    parts = parts_for(height * width)
    if parts not in _fastest_first:
        right = list(filter(is_right, (PLAIN, *OTHERS)))  # which also compiles them
        _fastest_first[parts] = _by_speed(right, height, width)
    return next(filter(is_right, _fastest_first[parts]))


def _by_speed(launches: list[Launch], height: int, width: int) -> list[Launch]:
    pairs = preferred_batch("triton", height, width, threads=1)
    frames = uploaded(like_video(pairs + 1, height, width))
    seconds = dict.fromkeys(launches, np.inf)
    for launch in launches * TIMINGS:
        start = perf_counter()
        solve(frames, launch)
        seconds[launch] = min(seconds[launch], perf_counter() - start)
    return sorted(launches, key=seconds.__getitem__)
