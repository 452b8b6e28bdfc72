"""Whether a job's results are those of its params, by its stamp."""

import os
from functools import cached_property
from typing import Any

from posvc.plan.dataset import Plan, Wildcards
from posvc.plan.stamps import TRACKED, Marker, is_damaged, read_stamp
from posvc.plan.upgrade import FirstRelease
from posvc.settings.load import workflow_folder


class Freshness:
    """`workflow` is Snakemake's. Its options are known only once it builds its graph."""

    def __init__(self, plan: Plan, workflow: Any) -> None:
        self.plan, self._workflow, self.marker = plan, workflow, Marker()
        self.leading: bool = workflow.is_main_process  # A job on a cluster does as it is told.
        self._first_release = FirstRelease(plan)

    @property
    def force_all(self) -> bool:
        return bool(self._workflow.dag_settings.forceall)

    def stamp(self, rule: str, job: Wildcards) -> dict[str, Any] | None:
        return read_stamp(self.plan.outputs(rule, **dict(job.items())))

    def is_current(self, rule: str, job: Wildcards) -> bool:
        if stamp := self.stamp(rule, job):
            params = getattr(self.plan.rules, rule).params
            return bool(stamp["params"] == {n: params[n](job) for n in TRACKED if params.get(n)})
        return self.leading and self._first_release.finished(rule, job)

    def snakemake_would_miss(self, rule: str, job: Wildcards) -> bool:
        """Whether the job must run for a reason that Snakemake's own triggers cannot see."""
        records, stamp = self.marker.id, self.stamp(rule, job)
        if not self.leading:
            return False
        watches_params = "PARAMS" in self._triggers  # The first release's profiles turn it off.
        if stamp and is_damaged(self.plan.outputs(rule, **dict(job.items())), stamp):
            return True
        if stamp and stamp["records"] == records and watches_params:
            return False
        return not self.is_current(rule, job)

    @cached_property
    def _triggers(self) -> set[str]:
        """Snakemake reruns all that is older than its script: after a reinstall, everything.

        No rule can opt out of that, so the scripts, which count by fingerprint, are made old.
        """
        options = self._workflow.dag_settings
        try:
            for script in workflow_folder().glob("workflow_scripts/*.py"):
                if script.stat().st_mtime > 1:
                    os.utime(script, (1, 1))
        except OSError:  # a read-only install
            options.rerun_triggers = {t for t in options.rerun_triggers if t.name != "CODE"}
        return {trigger.name for trigger in options.rerun_triggers}
