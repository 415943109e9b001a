# The node image plus AllenNLP's own environment, for `arguments.source: allennlp`. From the repository's root:
#   docker build -f cluster/Dockerfile -t pairedrl:0.3.0 .
#   docker build -f cluster/allennlp.Dockerfile -t REGISTRY/pairedrl:0.3.0-allennlp .
ARG BASE=pairedrl:0.3.0
FROM ${BASE}

# The base has no Python 3.10, so the command gets one with the base's conda.
ENV PAIREDRL_ALLENNLP_ENV=/home/ray/allennlp
RUN PIP_NO_CACHE_DIR=1 pairedrl setup-allennlp && conda clean --all --yes
