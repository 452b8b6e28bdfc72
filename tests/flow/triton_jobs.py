"""Run in a process of their own: Triton chooses between interpreter and compiler on import."""

import sys

import numpy as np


def interpret(source, target, block, pixels_per_part):
    from posvc.flow import tvl1
    from posvc.flow.gpu import batches

    batches.BLOCK, batches.PIXELS_PER_PART = int(block), int(pixels_per_part)
    with np.load(source) as clips:
        np.savez(target, **{name: tvl1(frames, "triton") for name, frames in clips.items()})


def compile_for(capability):
    import triton
    from triton.backends.compiler import GPUTarget

    from posvc.flow.gpu import batches
    from posvc.flow.gpu.step import step

    constants = {"PARTS": 32, "BLOCK": batches.BLOCK}
    signature = (
        dict.fromkeys(step.arg_names, "*fp32")
        | dict.fromkeys(["pairs", "geometry", "old_progress", "new_progress"], "*i32")
        | dict.fromkeys(["pixels", "plane", "levels"], "i32")
        | dict.fromkeys(constants, "constexpr")
        | {"work": "*i64"}
    )
    kernel = triton.compile(
        triton.compiler.ASTSource(step, signature, constants),
        target=GPUTarget("cuda", int(capability), 32),
        options={"num_warps": batches.NUM_WARPS},
    )
    assert f".target sm_{capability}" in kernel.asm["ptx"]
    assert kernel.asm["cubin"].startswith(b"\x7fELF")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
