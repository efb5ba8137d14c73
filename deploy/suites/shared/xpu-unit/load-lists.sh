#!/usr/bin/env bash
# Stores the list `all` of each XPU unit suite, from a checkout of torch-xpu-ops.
set -euo pipefail

if (($# != 1)); then
  echo "usage: $0 TORCH_XPU_OPS_CHECKOUT" >&2
  exit 2
fi

# All three are read first, so that a failure leaves the stored lists as they were.
declare -A files
for suite in op_example op_extended op_ut; do
  files[$suite]=$(python3 -B "$(dirname "${BASH_SOURCE[0]}")/xpu_test_plan.py" "$suite" "$1")
done
for suite in op_example op_extended op_ut; do
  harrow list set "xpu-$suite" all - <<<"${files[$suite]}"
done
