#!/usr/bin/env bash
# run.sh SCRIPT: runs a script of this suite with the interpreter that prepare.sh chose, and the harness's variables.
set -euo pipefail

export CACHE_DIR=$HARROW_CACHE/e2eshark
# The harness sets this too, but only when it exports a model; tokenizers would be cached in the home folder.
export HF_HOME=$CACHE_DIR
mkdir -p "$CACHE_DIR"

exec "$HARROW_ENV/python" "$HARROW_SUITE_DIR/$1"
