#!/usr/bin/env bash
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"
[[ $HARROW_PARAM_TARGET != xpu ]] || use_oneapi

export PYTHONPATH=$HARROW_SUITE_DIR${PYTHONPATH:+:$PYTHONPATH}
exec "$HARROW_ENV/python" -m pytorch_build
