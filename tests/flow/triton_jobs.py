"""Run in a process of their own: Triton chooses between interpreter and compiler on import."""

import sys

import numpy as np

from benchmarks.rendered_frames import moving_texture
from posvc.flow import backends, parameters, tvl1


def interpret(source, target):
    from posvc.flow.gpu import batches

    batches.BLOCK, batches.STEPS_PER_LOOK = 512, 4  # The interpreter pays by the operation.
    np.save(target, tvl1(np.load(source), "triton"))


def interpret_briefly(target):
    """Several pairs, programs and blocks, which the interpreter can afford for few iterations."""
    parameters.WARPS, parameters.ITERATIONS = 2, 4
    import torch

    from benchmarks.torch_tvl1 import torch_tvl1
    from posvc.flow.gpu import batches

    batches.BLOCK, batches.PIXELS_PER_PART, batches.STEPS_PER_LOOK = 128, 256, 4
    frames = moving_texture(3, 21, 23)[[0, 1, 1, 2]]  # The middle pair finishes early.
    together = tvl1(frames, "triton")
    backends.GPU_BATCH_PIXELS = 1
    alone = tvl1(frames, "triton")
    np.savez(target, together=together, alone=alone, plain=torch_tvl1(torch.tensor(frames)).numpy())


def compile_for(capability):
    import triton
    from triton.backends.compiler import GPUTarget

    from posvc.flow.gpu import batches
    from posvc.flow.gpu.step import step

    constants = {"PARTS": 64, "BLOCK": batches.BLOCK}
    signature = (
        dict.fromkeys(step.arg_names, "*fp32")
        | dict.fromkeys(["pairs", "geometry", "old_progress", "new_progress"], "*i32")
        | dict.fromkeys(["pixels", "plane", "levels"], "i32")
        | dict.fromkeys(constants, "constexpr")
        | {"work": "*i64"}
    )
    aligned = {
        (index,): [["tt.divisibility", 16]]
        for index, name in enumerate(step.arg_names)
        if signature[name].startswith("*")
    }
    kernel = triton.compile(
        triton.compiler.ASTSource(step, signature, constants, aligned),
        target=GPUTarget("cuda", int(capability), 32),
        options={"num_warps": batches.NUM_WARPS},
    )
    assert f".target sm_{capability}" in kernel.asm["ptx"]
    assert kernel.asm["cubin"].startswith(b"\x7fELF")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
