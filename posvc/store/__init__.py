"""HDF5 files of frames, flow and features."""
