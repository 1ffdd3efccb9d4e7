"""Beginning a rosbag2, in the one form that PhysEval writes."""

from pathlib import Path

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer


def open_writer(path: Path) -> Writer:
    """Raises WriterError if the path exists."""
    # Jazzy reads version 8 too, and older releases read no later one.
    writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    writer.open()
    return writer
