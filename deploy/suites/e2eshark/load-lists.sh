#!/usr/bin/env bash
# Loads the model lists of a checkout of AMD's test suite into the stored suite e2eshark, each named as its file.
set -euo pipefail
shopt -s failglob

# shellcheck source-path=SCRIPTDIR source=harness-folder.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness-folder.sh"

if (($# != 1)); then
  echo "usage: $0 CHECKOUT" >&2
  exit 2
fi

harness=$(harness_folder "$1")
for file in "$harness"/onnx_tests/models/external_lists/hf-model-shards/hf-*.txt; do
  name=$(basename -- "$file" .txt)
  harrow list set e2eshark "$name" - <"$file"
done
