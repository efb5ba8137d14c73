#!/usr/bin/env bash
# Provides timm_models.py with PyTorch, torchvision and timm.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=../shared/dynamo/install.sh
source "$HARROW_SUITE_DIR/install.sh"

install_libraries() {
  install_extension vision
  install_timm
}

prepare_suite timm_models torchvision timm
