"""One of FFmpeg's filters, applied to one frame."""

from fractions import Fraction

from av.filter import Graph
from av.video.frame import VideoFrame


def filtered(frame: VideoFrame, name: str, options: str) -> VideoFrame:
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add(name, options), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
