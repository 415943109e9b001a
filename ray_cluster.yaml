# A PairedRL cluster on AWS, for `ray up`. Replace each value in capitals; docs/cluster.md walks through it.
cluster_name: pairedrl
max_workers: 12
idle_timeout_minutes: 10

# `ray up` copies your ~/.ray/auth_token to the nodes, and creates it first if you have none.
auth_mode: token

docker:
  # Built from cluster/Dockerfile. Every node runs this one image.
  image: REGISTRY/pairedrl:0.3.0
  container_name: pairedrl
  pull_before_run: true
  run_options:
    - --ulimit nofile=65536:65536
    - --env AWS_REGION=us-west-2
    - --env RAY_USAGE_STATS_ENABLED=0

provider:
  type: aws
  region: us-west-2
  # One zone, because training workers exchange gradients at every step.
  availability_zone: us-west-2a
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head

available_node_types:
  head:
    # Holds the job's driver and the dashboard. With no CPUs it is given no tasks.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
      # Needs Docker, the NVIDIA container toolkit and driver 580 or later. Ray's default image is far older.
      ImageId: &machine_image AMI_ID
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
      IamInstanceProfile: {Name: HEAD_PROFILE}

  gpu_worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      ImageId: *machine_image
      BlockDeviceMappings: *disk
      IamInstanceProfile: &worker_profile {Name: WORKER_PROFILE}
      # Workers are on demand. Spot costs less, and a reclaimed worker loses the work since the last checkpoint:
      # InstanceMarketOptions: {MarketType: spot}

  cpu_worker:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16}
    node_config:
      InstanceType: m6i.4xlarge
      ImageId: *machine_image
      BlockDeviceMappings: *disk
      IamInstanceProfile: *worker_profile

# For a private registry, put its `docker login` here.
initialization_commands: []

# The image has everything. Left out, these would take Ray's defaults, which install packages on each node.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# The dashboard runs jobs, so it stays on loopback. `ray dashboard ray_cluster.yaml` tunnels to it over SSH.
# The labels tell jobs what the cluster can scale to: keep them in step with the worker types above.
# They are read when the head starts, so to resize, `ray down` first.
head_start_ray_commands:
  - >-
    ray start --head --num-cpus=0 --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
    --labels=pairedrl-scales-gpu=8x8cpu1gpu,pairedrl-scales-cpu=4x16cpu

worker_start_ray_commands:
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
