// Sets the preferences of MLflow's page before it loads. `views` has each experiment's view by id.
// What the user then chooses stays, until a study's columns change.
localStorage["mlflow.workflowType_v1"] ??= JSON.stringify("machine_learning");
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
for (const [id, view] of Object.entries(views)) {
  if (localStorage[`bassline.view.${id}`] === view) continue;
  localStorage[`bassline.view.${id}`] = view;
  localStorage[`MLflowLocalStorage-1.1-ExperimentPage-${JSON.stringify([id])}-ReactComponentState`] = view;
}
