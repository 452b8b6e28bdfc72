"""Run in a process of their own: Triton chooses between interpreter and compiler on import."""

import sys

import numpy as np

from benchmarks.rendered_frames import moving_texture
from posvc.flow import backends, parameters, tvl1


def interpret(source, target, depth):
    from posvc.flow.gpu import batches

    batches.BLOCK, batches.STEPS_PER_LOOK = 512, 4  # The interpreter pays by the operation.
    batches.trusted_depth = lambda: int(depth)
    np.save(target, tvl1(np.load(source), "triton"))


def interpret_briefly(target):
    """Several pairs, programs and blocks, which the interpreter can afford for few iterations."""
    parameters.WARPS, parameters.ITERATIONS = 2, 4
    import torch

    from benchmarks.torch_tvl1 import torch_tvl1
    from posvc.flow.gpu import batches

    batches.BLOCK, batches.PIXELS_PER_PART, batches.STEPS_PER_LOOK = 128, 256, 4
    batches.trusted_depth = lambda: 1
    frames = moving_texture(3, 21, 23)[[0, 1, 1, 2]]  # The middle pair finishes early.
    together = tvl1(frames, "triton")
    backends.GPU_BATCH_PIXELS = 1
    alone = tvl1(frames, "triton")
    np.savez(target, together=together, alone=alone, plain=torch_tvl1(torch.tensor(frames)).numpy())


def interpret_leaps(target):
    """Three single iterations, a leap and a single one, over 2 x 2 tiles and two programs."""
    parameters.SCALES, parameters.WARPS, parameters.ITERATIONS, parameters.EPSILON = 1, 2, 8, 0
    import torch

    from posvc.flow.gpu import batches

    batches.PIXELS_PER_PART, batches.STEPS_PER_LOOK, batches.TILE = 512, 2, (16, 32)
    frames, launch, launches = torch.tensor(moving_texture(2, 15, 41)), batches.step.run, []
    batches.step.run = lambda *given, **named: (launches.append(1), launch(*given, **named))
    results = {}
    for depth in (1, batches.DEPTH):
        launches.clear()
        flows, work = batches.solve(frames, depth)
        results |= {f"flows{depth}": flows, f"work{depth}": work, f"passes{depth}": len(launches)}
    np.savez(target, **results)


def compile_for(capability):
    import triton
    from triton.backends.compiler import GPUTarget

    from posvc.flow.gpu import batches

    constants = {"PARTS": 64, "BLOCK": batches.BLOCK, "DEPTH": batches.DEPTH}
    constants["ROWS"], constants["COLUMNS"] = batches.TILE
    types = (
        dict.fromkeys(["pairs", "geometry", "old_progress", "new_progress"], "*i32")
        | dict.fromkeys(["pixels", "plane", "levels"], "i32")
        | dict.fromkeys(constants, "constexpr")
        | {"work": "*i64"}
    )
    for function, warps in ((batches.step, batches.NUM_WARPS), (batches.leap, batches.TILE_WARPS)):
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
            options={"num_warps": warps},
        )
        assert f".target sm_{capability}" in kernel.asm["ptx"]
        assert kernel.asm["cubin"].startswith(b"\x7fELF")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
