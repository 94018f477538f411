"""Write the report into a folder of results: as a run publishes, or for `bassline report`."""

from orchestrator.evaluation.results.run_folder import RunFolder
from orchestrator.evaluation.stored_results import current_results
from orchestrator.migrations.documents import EARLIER_RESULTS_FILE
from orchestrator.store.owned_folder import Content, OwnedFolder
from orchestrator.store.results_layout import (
    REPORT_FILE,
    RESULTS_FILE,
    is_editable,
    is_of_report,
)
from orchestrator.study.callbacks import Callback


class ReportWriter(Callback):
    def on_publish(self, folder: OwnedFolder) -> None:
        if not folder.is_as_written(REPORT_FILE):  # publishing removes one that is out of date
            files = report_files(RunFolder(folder.store, folder.root))
            folder.update(files, is_of_report, is_editable)


def write_report(run: RunFolder) -> str:
    """Build the report again, and return where it is."""
    run.results()  # so that nothing is written to a folder that holds none
    with run.writing() as folder:
        if (stored := run.results()).stale:  # or the page and the JSON would disagree
            judged = Content.json(current_results(run).to_json())
            if any(comparison.level for comparison in stored.comparisons):
                run.store.copy(folder.path(RESULTS_FILE), folder.path(EARLIER_RESULTS_FILE))
            folder.update({RESULTS_FILE: judged}, lambda _: False)
        folder.update(report_files(run), is_of_report, is_editable)
    return run.store.shown(f"{run.name}/{REPORT_FILE}")


def report_files(run: RunFolder) -> dict[str, Content]:
    """Build the report's files. The page comes last, since it stands for them all."""
    from orchestrator.reporting.build import build_report

    files = build_report(current_results(run), run.samples())
    return {name: Content.of(files[name]) for name in sorted(files, key=REPORT_FILE.__eq__)}
