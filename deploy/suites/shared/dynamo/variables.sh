# shellcheck shell=bash
# The environment in which PyTorch and the harness run, in prepare and in tasks alike. It needs flags.sh.

# shellcheck source-path=SCRIPTDIR source=../oneapi.sh
source "$HARROW_SUITE_DIR/oneapi.sh"

export_variables() {
  require "the param driver" "$HARROW_PARAM_DRIVER" 'lts|rolling' "lts or rolling"
  [[ $HARROW_VENDOR != intel ]] || export_intel_variables
  [[ $HARROW_VENDOR != amd ]] || export_amd_variables
  if is_on torch_compile_debug; then export TORCH_COMPILE_DEBUG=1 TORCH_COMPILE_DEBUG_DIR=$PWD; fi
  if is_on cpp_wrapper; then export TORCHINDUCTOR_CPP_WRAPPER=1; fi
  # The harness's --inductor-compile-mode has no effect beside --backend.
  if is_on max_autotune; then export TORCHINDUCTOR_MAX_AUTOTUNE=1; fi
  is_on line_info || export TRITON_DISABLE_LINE_INFO=1
  export HF_HOME=${HF_HOME:-$HARROW_CACHE/huggingface} TORCH_HOME=${TORCH_HOME:-$HARROW_CACHE/torch}
  # The PyTorch that this job built comes before the one that the host's interpreter has.
  export PYTHONPATH=$HARROW_ENV/wheels${PYTHONPATH:+:$PYTHONPATH}
  # Some torchbench models open more files than the usual soft limit allows.
  ulimit -Sn 1048576 2>/dev/null || ulimit -Sn hard
}

# As in PyTorch's CI, unless the agent has its own values.
export_amd_variables() {
  # Before ROCm 10.2, loading a code object that is larger than this can fault or hang.
  export HSA_CO_DMACOPY_SIZE=${HSA_CO_DMACOPY_SIZE:-$((1 << 30))}
  # Each compile worker attaches to the card, and too many of them stall it.
  export TORCHINDUCTOR_COMPILE_THREADS=${TORCHINDUCTOR_COMPILE_THREADS:-16}
  # A stuck compile then names its kernel, instead of using up the task's time.
  export TORCHINDUCTOR_COMPILE_WORKER_WAIT_TIMEOUT=${TORCHINDUCTOR_COMPILE_WORKER_WAIT_TIMEOUT:-300}
}

export_intel_variables() {
  local rolling=0
  use_oneapi
  [[ $HARROW_PARAM_DRIVER == lts ]] || rolling=1
  export NEOReadDebugKeys=$rolling DisableScratchPages=$rolling
}
