# shellcheck shell=bash
# Turns a task's axes, params and device into the harness's flags. Every value is either looked up or matched against a
# pattern and joined to its flag by "=", so that none can become an option of its own.

flags=()

# Exit code 75 makes the task an error, which no gate forgives. As a failure it would be blamed on the model.
refuse() {
  echo "harrow: $*" >&2
  exit 75
}

# require NAME VALUE PATTERN EXPECTED
require() {
  [[ $2 =~ ^($3)$ ]] || refuse "$1 must be $4, not '$2'"
}

# is_on PARAM
is_on() {
  local variable=HARROW_PARAM_${1^^}
  require "the param $1" "${!variable}" 'true|false|1|0' 'true or false'
  [[ ${!variable} == true || ${!variable} == 1 ]]
}

# Sets `device` to PyTorch's name for the kind of device that the task was given.
choose_device() {
  case $HARROW_VENDOR in
    nvidia | amd) device=cuda ;;
    intel) device=xpu ;;
    cpu) device=cpu ;;
    *) refuse "the harness has no device for the vendor '$HARROW_VENDOR'" ;;
  esac
  flags+=("--device=$device")
}

add_variant_flags() {
  flags+=("--$HARROW_AXIS_SCENARIO")
  case $HARROW_AXIS_DTYPE in
    # A bare --amp would mean float16 on a GPU and bfloat16 on a CPU.
    amp_bf16) flags+=(--amp --amp-dtype=bfloat16) ;;
    amp_fp16) flags+=(--amp --amp-dtype=float16) ;;
    *) flags+=("--$HARROW_AXIS_DTYPE") ;;
  esac
  case $HARROW_AXIS_MODE in
    inference-no-freezing) flags+=(--inference) ;;
    inference-freezing) flags+=(--inference --freezing) ;;
    training) flags+=(--training) ;;
  esac
}

add_backend_flag() {
  local mode
  require "the param backend" "$HARROW_PARAM_BACKEND" '[a-z][a-z0-9_]*' "the name of a torch.compile backend"
  for mode in cpp_wrapper aot_inductor max_autotune; do
    if is_on "$mode" && [[ $HARROW_PARAM_BACKEND != inductor ]]; then
      refuse "the param $mode needs the backend inductor, not '$HARROW_PARAM_BACKEND'"
    fi
  done
  # The harness refuses the two together.
  if is_on aot_inductor; then flags+=(--export-aot-inductor); else flags+=("--backend=$HARROW_PARAM_BACKEND"); fi
}

# By default not where upstream turns them off.
uses_cudagraphs() {
  require "the param cudagraphs" "$HARROW_PARAM_CUDAGRAPHS" 'auto|true|false|1|0' "auto, true or false"
  if [[ $HARROW_PARAM_CUDAGRAPHS == auto ]]; then
    [[ $HARROW_VENDOR != intel ]] && ! is_on cpp_wrapper && ! is_on aot_inductor
  else
    is_on cudagraphs
  fi
}

add_param_flags() {
  require "the param repeat" "$HARROW_PARAM_REPEAT" '[1-9][0-9]*' "a positive number"
  require "the param batch_size" "$HARROW_PARAM_BATCH_SIZE" 'auto|[1-9][0-9]*' "auto or a positive number"
  require "the param shape" "$HARROW_PARAM_SHAPE" 'static|dynamic' "static or dynamic"
  add_backend_flag
  flags+=("--repeat=$HARROW_PARAM_REPEAT")
  [[ $HARROW_PARAM_BATCH_SIZE == auto ]] || flags+=("--batch-size=$HARROW_PARAM_BATCH_SIZE")
  [[ $HARROW_PARAM_SHAPE == static ]] || flags+=(--dynamic-shapes --dynamic-batch-only)
  uses_cudagraphs || flags+=(--disable-cudagraphs)
  if is_on ci; then flags+=(--ci); fi
  if is_on dashboard; then flags+=(--dashboard); fi
  if is_on no_skip; then flags+=(--no-skip); fi
}

add_model_flag() {
  # No colon: to the harness, `path:FILE,class:NAME` is a file to execute.
  require "a model's name" "$HARROW_MODEL" '[A-Za-z0-9_][A-Za-z0-9_./+-]*' "made of letters, digits and _ . / + -"
  flags+=("--only=$HARROW_MODEL")
}
