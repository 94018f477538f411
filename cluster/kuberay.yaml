# For KubeRay 1.6 or newer: kubectl apply -f cluster/kuberay.yaml
# Set the image and the three URIs, and put the bucket's keys in a secret named bassline-storage.
# Without a tracking_uri, MLflow's runs would vanish with the head's pod.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: bassline
spec:
  entrypoint: >-
    python -m orchestrator run /opt/bassline/experiments/bass/table5.yaml
    storage=s3://my-bucket/runs data.root=s3://my-bucket/wikisum
    tracking_uri=http://mlflow.example.com:5000
    resources.annotate.gpus=0 resources.annotate.cpus=2 resources.annotate.actors=128
  runtimeEnvYAML: |
    env_vars:
      RAY_JOB_STOP_WAIT_TIME_S: "60"
  backoffLimit: 3  # each new attempt goes on from what is stored
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - &container
              name: ray
              image: registry.example.com/bassline:0.3.0
              envFrom:
                - secretRef: {name: bassline-storage}
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: parsers
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "16", memory: 64Gi}
      - groupName: trainers
        replicas: 0
        minReplicas: 0
        maxReplicas: 1
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - <<: *container
                resources:
                  limits: {cpu: "48", memory: 256Gi, nvidia.com/gpu: "8"}
