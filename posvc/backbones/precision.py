"""The number format in which a backbone runs."""

import torch


def resolve_precision(precision: str) -> str:
    """Settle `auto` as the fastest format that this machine has instructions for."""
    if precision != "auto":
        return precision
    # A GPU runs both 16-bit formats equally fast, and float16 is eight times as exact.
    reduced = "float16" if torch.cuda.is_available() else "bfloat16"
    return reduced if _is_native(reduced) else "float32"


def precision_problem(precision: str) -> str | None:
    if _is_native(precision):
        return None
    return (
        f"This machine has no {precision} instructions, and would be very slow at it. "
        "Run on a machine that has them, or set precision to float32."
    )


def _is_native(precision: str) -> bool:
    if precision == "float32":
        return True
    if torch.cuda.is_available():
        return torch.cuda.get_device_capability()[0] >= {"float16": 7, "bfloat16": 8}[precision]
    return precision == "bfloat16" and torch.cpu._is_avx512_bf16_supported()
