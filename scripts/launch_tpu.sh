#!/usr/bin/env bash
# Trains on every worker of a TPU VM or slice. After a pre-emption, the same command resumes.
#
#   TPU=NAME ZONE=ZONE BUCKET=NAME scripts/launch_tpu.sh RUN RECIPE --data.train bucket/train.mrg
#
# The workers need Python 3.15 or later (PYTHON names it) and gcsfuse. They mount the bucket as
# `bucket`, keep the run in bucket/runs/RUN, and write checkpoints straight to gs://BUCKET.
# For a TPU VM with one host, set HOSTS to nothing: HOSTS= scripts/launch_tpu.sh ...
set -euo pipefail
: "${TPU:?name the TPU}" "${ZONE:?name its zone}" "${BUCKET:?name a bucket, without gs://}"
run=${1:?give a name for the run, then the recipe and its settings}
shift

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m pip wheel --quiet --no-deps --wheel-dir "$work" "$(dirname "$0")/.."
wheel=$(basename "$work"/*.whl)

hosts=${HOSTS-auto}
train=(jaxparse-env/bin/jaxparse train "$@" --out "bucket/runs/$run"
  --checkpoint_dir "gs://$BUCKET/checkpoints" ${hosts:+--hosts "$hosts"})
# Each host must see at once what the lead has written, so the mount caches nothing.
mount=(gcsfuse --implicit-dirs --metadata-cache-ttl-secs=0 --metadata-cache-negative-ttl-secs=0
  "$BUCKET" bucket)
workers=(--zone "$ZONE" --worker=all)

gcloud compute tpus tpu-vm scp "$work/$wheel" "$TPU:" "${workers[@]}"
gcloud compute tpus tpu-vm ssh "$TPU" "${workers[@]}" --command "set -e
  ${PYTHON:-python3} -m venv jaxparse-env
  jaxparse-env/bin/pip install --quiet './${wheel}[tpu]'
  jaxparse-env/bin/pip install --quiet --no-deps --force-reinstall './$wheel'
  mkdir -p bucket
  mountpoint -q bucket || $(printf '%q ' "${mount[@]}")
  exec $(printf '%q ' "${train[@]}")"
