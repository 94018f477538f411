"""The report within a folder of results."""

from orchestrator.results.layout import REPORT_FILE, is_of_report
from orchestrator.results.run_folder import RunFolder
from orchestrator.storage.owned import Content


def write_report(run: RunFolder) -> str:
    """Build the report again, and return where it is."""
    run.results()  # so that nothing is written to a folder that holds none
    with run.writing(report_files) as folder:
        folder.update(report_files(run), is_of_report)
    return run.store.shown(f"{run.name}/{REPORT_FILE}")


def report_files(run: RunFolder) -> dict[str, Content]:
    """Build the report's files. The page comes last, since it stands for them all."""
    from orchestrator.report.build import build_report

    files = build_report(run.results(), run.samples())
    return {name: Content.of(files[name]) for name in sorted(files, key=REPORT_FILE.__eq__)}
