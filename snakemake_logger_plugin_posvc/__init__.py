"""Snakemake's logger `posvc`, which it finds by this package's name.

Snakemake imports every installed plug-in for any workflow, so this module imports nothing of ours.
"""

import logging

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    writes_to_stream, writes_to_file = True, False
    has_filter, has_formatter, needs_rulegraph = True, False, False

    def __post_init__(self) -> None:
        from snakemake_logger_plugin_posvc.view import LiveView

        self._view = LiveView(self.common_settings, self.format)

    def emit(self, record: logging.LogRecord) -> None:
        self._view.receive(record)

    def close(self) -> None:
        if hasattr(self, "_view"):
            self._view.end()
        super().close()
