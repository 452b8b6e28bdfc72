"""The jobs that turn videos into frames, flow and features."""
