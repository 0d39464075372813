"""Giving programs another chance on resume, where what stopped them no longer holds."""

import logging
import math

from funsearch.errors import Status
from funsearch.settings import Settings
from funsearch.store import versions
from funsearch.store.writer import Writer

log = logging.getLogger("funsearch")

# The statuses that a higher value of each setting can turn into a score. Compiled code that runs
# out of memory crashes, and a worker that does not answer in time counts as the plugin's fault.
_CURED_BY = {
    "timeout": (Status.TIMEOUT, Status.PLUGIN_FAULT),
    "seconds": (Status.TIMEOUT, Status.NO_SOLUTION, Status.NO_GAIN),
    "memory": (Status.MEMORY, Status.CRASH),
    "drop_behind": (Status.BEHIND,),
}


def retry_failures(store: Writer, before: Settings, now: Settings, *, only_added: bool = False) -> None:
    """Queue the programs that failed on a limit that is now higher, and any seed without a score."""
    statuses = {
        status
        for name, cured in _CURED_BY.items()
        if (getattr(now, name) or math.inf) > (getattr(before, name) or math.inf)
        for status in cured
    }
    if set(now.readable) - set(before.readable):
        statuses.add(Status.EXCEPTION)
    programs = {*versions.failed_with(store.db, statuses), *versions.failed_seeds(store.db)}
    if only_added:
        programs &= {each.id for each in store.given_programs() if each.origin == "user"}
    if store.version().software is None:
        # Format 1 holds timeouts under limits raised long ago, and of programs that were only paused.
        timeouts = versions.failed_with(store.db, {Status.TIMEOUT})
        programs |= {sample for sample, seconds in timeouts.items() if not 0 <= seconds - now.timeout < 1}
    if programs:
        log.info("Programs that failed, and get another chance: %d.", len(programs))
        versions.requeue(store.db, programs)
