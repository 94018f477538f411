"""An experiment's folder of results, as users and later commands read it."""

from orchestrator.outputs.layout import baseline_folder, trial_folder
from orchestrator.outputs.run_folder import RunFolder
