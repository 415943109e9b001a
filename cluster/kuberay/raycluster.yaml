# A standing cluster to submit jobs to. Needs KubeRay 1.6 and the Secret `pairedrl-token`: see docs/cluster.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: pairedrl
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
    secretName: pairedrl-token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 600
  headGroupSpec:
    # Reachable inside Kubernetes only, and there only with the token.
    serviceType: ClusterIP
    # These tell jobs what the cluster can scale to: keep them in step with the worker groups below.
    labels: {pairedrl-scales-gpu: 8x7cpu1gpu, pairedrl-scales-cpu: 4x14cpu}
    rayStartParams:
      num-cpus: "0"
    template:
      spec:
        serviceAccountName: pairedrl
        containers:
          - name: ray-head
            image: &image REGISTRY/pairedrl:0.3.0
            envFrom: &storage
              - secretRef: {name: pairedrl-storage, optional: true}
            resources:
              limits: {cpu: "4", memory: 16Gi}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: pairedrl
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: ray-worker
              image: *image
              envFrom: *storage
              resources:
                limits: {cpu: "7", memory: 26Gi, nvidia.com/gpu: "1"}
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: pairedrl
          containers:
            - name: ray-worker
              image: *image
              envFrom: *storage
              resources:
                limits: {cpu: "14", memory: 52Gi}
