"""OpenCV's TV-L1 parameters, which every backend uses."""

TAU = 0.25
LAMBDA = 0.15
THETA = 0.3
SCALES = 5
SCALE_STEP = 0.8
WARPS = 5
EPSILON = 0.01
OUTER_ITERATIONS = 10
INNER_ITERATIONS = 30
ITERATIONS = OUTER_ITERATIONS * INNER_ITERATIONS
MEDIAN_SIZE = 5
SMALLEST_LEVEL = 16
FLAT = 2.0**-23  # A squared image gradient under this says nothing about motion.
CUBIC = -0.75  # The free parameter of the cubic kernel with which OpenCV warps on the CPU.


def level_shapes(height: int, width: int) -> list[tuple[int, int]]:
    """The pyramid's levels, finest first."""
    shapes = [(height, width)]
    while len(shapes) < SCALES:
        height, width = round(height * SCALE_STEP), round(width * SCALE_STEP)
        if min(height, width) < SMALLEST_LEVEL:
            break
        shapes.append((height, width))
    return shapes
