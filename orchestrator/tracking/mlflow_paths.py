"""Keep the artifact locations in a storage's MLflow database pointed at that storage."""

import sqlite3
from contextlib import closing
from pathlib import Path

ARTIFACTS = "mlflow-artifacts"


def rebase_artifacts(folder: Path) -> None:
    """Point each experiment and run at `folder`, where the storage is now.

    MLflow stores absolute locations, so in a copy it would write into the original, and after a
    move find nothing. It has no API to change them, hence the SQL.
    """
    with closing(sqlite3.connect(folder / "mlflow.db", timeout=60)) as database, database:
        experiments = "SELECT experiment_id, name, artifact_location FROM experiments"
        for experiment_id, name, old in database.execute(experiments).fetchall():
            new = (folder / ARTIFACTS / name).as_uri()
            # An experiment that the user has made may keep its artifacts anywhere.
            is_ours = old.split("/")[-2:] == new.split("/")[-2:] and old.startswith("file:")
            if is_ours and old != new:
                parameters = {"id": experiment_id, "old": old, "new": new}
                database.execute(
                    "UPDATE runs SET artifact_uri = :new || substr(artifact_uri, length(:old) + 1) "
                    "WHERE experiment_id = :id AND instr(artifact_uri, :old) = 1",
                    parameters,
                )
                database.execute(
                    "UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id",
                    parameters,
                )
