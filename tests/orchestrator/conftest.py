import pytest

from tests.orchestrator.studies import write_experiment


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """MLflow takes seconds to make a new one."""
    from mlflow import MlflowClient

    file = tmp_path_factory.mktemp("mlflow") / "mlflow.db"
    artifacts = file.with_name("artifacts").as_uri()
    MlflowClient(f"sqlite:///{file}").create_experiment("other", artifacts)
    return file


@pytest.fixture
def experiment(tmp_path, backbones, empty_database):
    """A function from a backbone's family and further keys to an experiment file."""
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/mlflow.db").write_bytes(empty_database.read_bytes())
    return lambda family="bart", **keys: write_experiment(tmp_path, backbones(family), **keys)
