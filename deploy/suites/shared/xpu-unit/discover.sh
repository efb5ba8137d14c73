#!/usr/bin/env bash
# discover.sh SUITE: lists the test files that the revision under test names.
set -euo pipefail

"$HARROW_ENV/python" "$HARROW_SUITE_DIR/xpu_test_plan.py" "$1" "$HARROW_ENV/pytorch/third_party/torch-xpu-ops" \
  >"$HARROW_LIST"
