# For Ray's cluster launcher, on AWS. Set the Docker image and the ImageId, and give the nodes a role
# that reaches your bucket. The machine image needs Docker and, for the default build, driver 580:
#   aws ssm get-parameter --region us-west-2 --query Parameter.Value --name \
#     /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
# Then:
#   ray get-auth-token --generate
#   ray up cluster/launcher.yaml --disable-usage-stats
#   ray dashboard cluster/launcher.yaml    # forwards port 8265, for `ray job submit`
cluster_name: bassline
max_workers: 17
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2

auth:
  ssh_user: ubuntu

docker:
  image: registry.example.com/bassline:0.3.0
  container_name: bassline

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image ami-00000000000000000
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 300}}
  parser:
    min_workers: 0
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: m6i.4xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk
  trainer:
    min_workers: 0
    max_workers: 1
    resources: {}
    node_config:
      InstanceType: p4d.24xlarge
      ImageId: *image
      BlockDeviceMappings: *disk

setup_commands: []
head_setup_commands: []
head_start_ray_commands:
  - ray stop
  - RAY_AUTH_MODE=token ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
