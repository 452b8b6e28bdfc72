"""Run in a process of their own: Triton chooses between interpreter and compiler on import."""

import sys

import numpy as np

from posvc.flow import backends, parameters, tvl1
from posvc.flow.made_frames import moving_texture


def interpret(source, target, depth):
    from posvc.flow.gpu import batches

    batches.BLOCK, batches.STEPS_PER_LOOK = 512, 4  # The interpreter pays by the operation.
    np.save(target, batches.flows_of(np.load(source), batches.Launch(depth=int(depth))))


def interpret_briefly(target):
    """Several pairs, programs and blocks, which the interpreter can afford for few iterations."""
    parameters.WARPS, parameters.ITERATIONS = 2, 4
    import torch

    from posvc.flow.gpu import batches
    from tests.flow.torch_tvl1 import torch_tvl1

    batches.BLOCK, batches.PIXELS_PER_PART, batches.STEPS_PER_LOOK = 128, 256, 4
    frames = moving_texture(3, 21, 23)[[0, 1, 1, 2]]  # The middle pair finishes early.
    together = tvl1(frames, "triton")
    backends.GPU_BATCH_PIXELS = 1
    alone = tvl1(frames, "triton")
    np.savez(target, together=together, alone=alone, plain=torch_tvl1(torch.tensor(frames)).numpy())


def interpret_leaps(target):
    """Three single iterations, a leap and a single one, over 2 x 2 tiles and two programs."""
    parameters.SCALES, parameters.WARPS, parameters.ITERATIONS, parameters.EPSILON = 1, 2, 8, 0
    from posvc.flow.gpu import batches

    batches.PIXELS_PER_PART, batches.STEPS_PER_LOOK = 512, 2
    frames, run, launches = moving_texture(2, 15, 41), batches.step.run, []
    batches.step.run = lambda *given, **named: (launches.append(1), run(*given, **named))
    results = {}
    for depth in (1, 4):
        launches.clear()
        flows = batches.flows_of(frames, batches.Launch(depth=depth, tile=(16, 32)))
        results |= {f"flows{depth}": flows, f"passes{depth}": len(launches)}
    np.savez(target, **results)


def interpret_choice():
    """The real trial and timing, of a launch that is right and of one that is not."""
    parameters.SCALES, parameters.WARPS, parameters.ITERATIONS, parameters.EPSILON = 1, 1, 7, 0
    import pytest

    from posvc.checks.gpu.flow import check_flow
    from posvc.checks.gpu.trials import Setup
    from posvc.flow import self_check
    from posvc.flow.gpu import batches, tuning
    from tests.flow.torch_tvl1 import torch_tvl1

    # The CPU's kernel is compiled with the usual parameters.
    self_check.on_cpu = lambda frames: torch_tvl1(batches.uploaded(frames)).numpy()
    self_check.TRIAL_PAIRS, backends.GPU_BATCH_PIXELS, batches.STEPS_PER_LOOK = 1, 1, 4
    right, wrong = batches.Launch(depth=4), batches.Launch(depth=4, tile=(24, 64))
    tuning.OTHERS, tuning.TIMINGS = (wrong, right), 1
    with pytest.warns(UserWarning, match="over 64x24 pixels .* failed"):
        assert tuning.best_launch(16, 21) in (tuning.PLAIN, right)
    assert {*tuning._fastest_first[1]} == {tuning.PLAIN, right}

    tiny = {"datasets": {"msrvtt": {"flow": {"short_side": 16}}}}
    outcome = check_flow(Setup("cpu", tiny, timing=0), "triton")
    assert outcome.verdict == "pass", outcome.text


def compile_for(capability):
    import triton
    from triton.backends.compiler import GPUTarget

    from posvc.flow.gpu import batches, tuning

    launch = tuning.OTHERS[-1]
    constants = {"PARTS": 64, "BLOCK": batches.BLOCK, "DEPTH": launch.depth}
    constants["ROWS"], constants["COLUMNS"] = launch.tile
    types = (
        dict.fromkeys(["pairs", "geometry", "old_progress", "new_progress"], "*i32")
        | dict.fromkeys(["pixels", "plane", "levels"], "i32")
        | dict.fromkeys(constants, "constexpr")
        | dict.fromkeys(["old_changes", "new_changes"], "*i64")
    )
    for function, warps in ((batches.step, launch.step_warps), (batches.leap, launch.leap_warps)):
        signature = {name: types.get(name, "*fp32") for name in function.arg_names}
        aligned = {
            (index,): [["tt.divisibility", 16]]
            for index, kind in enumerate(signature.values())
            if kind.startswith("*")
        }
        own = {name: value for name, value in constants.items() if name in signature}
        kernel = triton.compile(
            triton.compiler.ASTSource(function, signature, own, aligned),
            target=GPUTarget("cuda", int(capability), 32),
            options={"num_warps": warps, **batches.EXACT},
        )
        assert f".target sm_{capability}" in kernel.asm["ptx"]
        assert "fma." not in kernel.asm["ptx"]
        assert kernel.asm["cubin"].startswith(b"\x7fELF")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
