# shellcheck shell=bash
# What the suites take from the revision under test. It needs provide.sh and flags.sh, and leaves in $HARROW_ENV:
#
#   pytorch/    PyTorch's source, or those parts of it that the suites read
#   harness/    benchmarks/dynamo, with the overlay if one is asked for
#   xpu_ops/    torch-xpu-ops, if an overlay or baselines are asked for
#   subset/     the short lists of a needed build of Triton, as SCENARIO/SUITE.txt

# provide_sources SUITE
provide_sources() {
  require "the param checkout" "$HARROW_PARAM_CHECKOUT" 'auto|/.*' "auto or an absolute path"
  require "the param overlay" "$HARROW_PARAM_OVERLAY" 'none|xpu-ops' "none or xpu-ops"
  require "the param baselines" "$HARROW_PARAM_BASELINES" 'none|lts|rolling' "none, lts or rolling"
  provide_pytorch
  if uses_xpu_ops; then provide_xpu_ops; fi
  provide_harness "$1"
  local lists
  if lists=$(compgen -G "${HARROW_INPUTS:-/nonexistent}/*/models"); then
    cp -RL "${lists##*$'\n'}" "$HARROW_ENV/subset"
  fi
}

uses_xpu_ops() {
  [[ $HARROW_PARAM_OVERLAY != none || $HARROW_PARAM_BASELINES != none ]]
}

provide_pytorch() {
  if has_built_source; then
    # Only the build's copy has the pull requests.
    unpack_built_source
  elif [[ $HARROW_PARAM_CHECKOUT == auto ]]; then
    fetch pytorch pytorch/pytorch /benchmarks/dynamo/ /.ci/docker/ci_commit_pins/ /.github/scripts/ /third_party/xpu.txt
  else
    ln -s "$HARROW_PARAM_CHECKOUT" "$HARROW_ENV/pytorch"
  fi
}

provide_xpu_ops() {
  local third_party=$HARROW_ENV/pytorch/third_party
  if [[ -d $third_party/torch-xpu-ops ]]; then
    ln -s "$third_party/torch-xpu-ops" "$HARROW_ENV/xpu_ops"
  elif [[ -f $third_party/xpu.txt ]]; then
    HARROW_PARAM_XPU_OPS_COMMIT=$(<"$third_party/xpu.txt") \
      fetch xpu_ops intel/torch-xpu-ops /.ci/benchmarks/ /.github/ci_expected_accuracy/
  else
    die "the params overlay and baselines need torch-xpu-ops, and this PyTorch has no third_party/xpu.txt"
  fi
}

# Prints the checkout whose harness is run.
harness_checkout() {
  if [[ $HARROW_PARAM_CHECKOUT == auto ]]; then echo "$HARROW_ENV/pytorch"; else echo "$HARROW_PARAM_CHECKOUT"; fi
}

provide_harness() {
  local harness overlay=$HARROW_ENV/xpu_ops/.ci/benchmarks
  harness=$(harness_checkout)/benchmarks/dynamo
  [[ -f $harness/$1.py ]] || die "the checkout ($HARROW_PARAM_CHECKOUT) has no benchmarks/dynamo/$1.py"
  if [[ $HARROW_PARAM_OVERLAY != none && -d $overlay ]]; then
    # The harness reads its lists from beside its own files, and a host's checkout must not change.
    cp -RL --no-preserve=mode "$harness" "$HARROW_ENV/harness"
    cp -RLT "$overlay" "$HARROW_ENV/harness"
  else
    [[ $HARROW_PARAM_OVERLAY == none ]] || echo "prepare: this torch-xpu-ops has no .ci/benchmarks, so PyTorch's lists apply"
    ln -s "$harness" "$HARROW_ENV/harness"
  fi
}
