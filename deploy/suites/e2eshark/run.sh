#!/usr/bin/env bash
# Runs one model with the interpreter and the harness that prepare.sh chose.
set -euo pipefail

export CACHE_DIR=$HARROW_CACHE/e2eshark
# The harness sets this too, but only when it exports a model; tokenizers would be cached in the home folder.
export HF_HOME=$CACHE_DIR
mkdir -p "$CACHE_DIR"

exec "$HARROW_ENV/python" "$HARROW_SUITE_DIR/e2eshark_task.py"
