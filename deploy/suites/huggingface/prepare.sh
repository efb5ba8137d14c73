#!/usr/bin/env bash
# Provides huggingface.py with PyTorch and transformers.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../shared/dynamo/install.sh
source "$HARROW_SUITE_DIR/install.sh"

install_libraries() {
  install_transformers
}

prepare_suite huggingface transformers
