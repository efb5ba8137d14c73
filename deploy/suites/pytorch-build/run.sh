#!/usr/bin/env bash
# run.sh SUITE
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=toolkit.sh
source "${0%/*}/toolkit.sh"
use_toolkit

export PYTHONPATH=${0%/*}${PYTHONPATH:+:$PYTHONPATH}
exec "$HARROW_ENV/python" -m pytorch_build "$1"
