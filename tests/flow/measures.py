import numpy as np


def end_point_error(flow, reference):
    """Mean distance in pixels."""
    return np.linalg.norm(flow - np.asarray(reference), axis=-1).mean()
