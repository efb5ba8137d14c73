#!/usr/bin/env bash
# discover.sh SUITE: hands over the model lists and the baselines of the revision under test.
set -euo pipefail
shopt -s nullglob

suite=$1
"$HARROW_ENV/python" "$HARROW_SUITE_DIR/list-models" "$suite" "$HARROW_ENV" >"$HARROW_LIST"

[[ $HARROW_PARAM_BASELINES != none ]] || exit 0
folder=$HARROW_ENV/xpu_ops/.github/ci_expected_accuracy
# Early revisions have one set for both drivers.
[[ ! -d $folder/$HARROW_PARAM_BASELINES ]] || folder+=/$HARROW_PARAM_BASELINES
files=("$folder/inductor_${suite}_"*.csv)
if ((${#files[@]})); then
  cp --verbose -- "${files[@]}" "$HARROW_EXPECT"
else
  echo "discover: this torch-xpu-ops has no baselines for $suite, so the stored expectations apply"
fi
