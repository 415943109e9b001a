# The image of every node. From the repository's root:
#   docker build -f cluster/Dockerfile -t REGISTRY/pairedrl:0.3.0 .
# The base brings what Ray's launcher and KubeRay expect (the `ray` user, SSH, rsync, boto3), and the CUDA compiler
# that DeepSpeed looks for on a GPU. Its Ray is the one in constraints.txt, and its CUDA the one of that file's torch.
ARG BASE=rayproject/ray:2.61.0-py311-cu130
FROM ${BASE}

COPY --chown=ray:users . /opt/pairedrl
# The constraints lift cryptography and urllib3 past what the base's boto3 and pyOpenSSL accept, so those move too.
RUN pip install --no-cache-dir -c /opt/pairedrl/constraints.txt /opt/pairedrl boto3 pyopenssl

# The autoscaler imports boto3. A base for CPUs has no CUDA_VERSION.
RUN python -c "import boto3, OpenSSL.SSL" && pairedrl --help
RUN python -c "import os, torch; base, own = os.getenv('CUDA_VERSION'), torch.version.cuda; \
assert not base or base.startswith(f'{own}.'), f'the base has CUDA {base}, and torch needs {own}'"

ENV RAY_USAGE_STATS_ENABLED=0
