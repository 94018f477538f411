"""An experiment's folder of results, as users and later commands read it."""

from orchestrator.results.layout import baseline_folder, trial_folder
from orchestrator.results.run_folder import RunFolder
