#!/usr/bin/env bash
# Runs one task with the interpreter that prepare.sh chose.
set -euo pipefail

export PYTHONPATH=$HARROW_SUITE_DIR${PYTHONPATH:+:$PYTHONPATH}
export HF_HUB_OFFLINE=1
# A kernel that an earlier task cached would prove nothing about this host's compiler.
export TORCHINDUCTOR_CACHE_DIR=$PWD/inductor-cache TRITON_CACHE_DIR=$PWD/triton-cache

exec "$HARROW_ENV/python" -m zoo
