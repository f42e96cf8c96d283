"""The logger plugin: the one reader of Snakemake's log, which passes its events on to the run's monitor."""

import logging
import re
import sys
from contextvars import ContextVar

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from likecase.engine.progress.monitor import Monitor
from likecase.engine.progress.status import GO_ON

MONITOR: ContextVar[Monitor | None] = ContextVar("monitor", default=None)
"""How `likecase run` hands its monitor to the plugin and the Snakefile, both of which Snakemake sets up."""

# Snakemake has no events for the following, so they are known by their words.
IDLE = "Nothing to be done"
STOPS = {
    "Terminating processes on user request": f"The run was interrupted. {GO_ON}",
    "Will exit after finishing": f"The run was told to stop (SIGTERM), as at a time limit. {GO_ON}",
}
NEWS = (*STOPS, "Creating conda environment", "In SLURM", "Adopting")
# These say again that a job has failed, or doubt what works: a default account, and a driver that is itself a job.
NOISE = re.compile(
    "CalledProcessError|^Cannot restore|At least one job did not complete|Exiting because a job execution failed"
    "|^--keep-incomplete mode|^No (SLURM )?account (was )?given|^Unable to guess SLURM|^You are running snakemake in a"
)


class LogHandler(LogHandlerBase):
    writes_to_file = needs_rulegraph = False
    has_filter = has_formatter = True

    def __post_init__(self) -> None:
        self.monitor = MONITOR.get() or Monitor()

    @property
    def writes_to_stream(self) -> bool:
        """Whether our display takes the place of Snakemake's own output on the terminal."""
        return self.monitor.display is not None

    def emit(self, record: logging.LogRecord) -> None:
        details, text, monitor = vars(record), record.getMessage().strip(), self.monitor
        match details.get("event"):
            case LogEvent.JOB_INFO:
                output, log = (str(next(iter(details[key]), "")) for key in ("output", "log"))
                monitor.submitted(details["jobid"], output.removesuffix(" (update)"), log)
            case LogEvent.JOB_FINISHED:
                monitor.ended(details["job_id"])
            case LogEvent.JOB_ERROR:
                monitor.ended(details["jobid"], (details["rule_name"], details["log"]))
                # Only a cluster adds anything to the job's own cause, such as where its log is.
                text = str(details.get("rule_msg") or "")
            case LogEvent.PROGRESS:
                monitor.complete = details["done"] >= details["total"]
            case _ if record.levelno >= logging.ERROR and not NOISE.search(text):
                monitor.other_error = monitor.other_error or text
        monitor.stop = monitor.stop or next((why for words, why in STOPS.items() if text.startswith(words)), "")
        is_warning = text and record.levelno >= logging.WARNING and not NOISE.search(text)
        if monitor.display and text.startswith(IDLE):
            monitor.display.say(f"{IDLE}.")
        elif monitor.display and (is_warning or text.startswith(NEWS)):
            monitor.display.say(text, "yellow")


LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_likecase", sys.modules[__name__])
