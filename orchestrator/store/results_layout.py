"""Where each file lies in a folder of results."""

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
EXPERIMENT_FILE = "experiment.yaml"
SCORE_FILES = ("predictions.jsonl", "scores.jsonl", "metrics.json")


def trial_folder(name: str) -> str:
    return f"trials/{name}"


def baseline_folder(name: str) -> str:
    return f"baselines/{name}"


def is_of_report(name: str) -> bool:
    return name == REPORT_FILE or name.startswith(("tables/", "figures/"))


def is_result(name: str) -> bool:
    """Tell whether the file holds scores or summaries, or stands for a model's weights."""
    return name.endswith((*SCORE_FILES, "model/manifest.json"))


def is_editable(name: str) -> bool:
    """Tell whether people may well edit the file. Any other that has changed counts as damaged."""
    is_document = name.endswith(("/model/README.md", "/config.yaml")) or name == EXPERIMENT_FILE
    return is_document or name.startswith(("tables/", "figures/"))
