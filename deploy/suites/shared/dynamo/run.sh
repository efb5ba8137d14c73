#!/usr/bin/env bash
# run.sh SUITE: runs one model through benchmarks/dynamo/SUITE.py, unless the harness's skip lists name it.
set -euo pipefail

suite=$1
# shellcheck source-path=SCRIPTDIR source=flags.sh
source "$HARROW_SUITE_DIR/flags.sh"
# shellcheck source-path=SCRIPTDIR source=variables.sh
source "$HARROW_SUITE_DIR/variables.sh"

choose_device
add_variant_flags
add_param_flags
add_model_flag
export_variables
harness=$HARROW_ENV/harness

skip() {
  printf '%s\n' dev,name,batch_size,accuracy,message "$device,$HARROW_MODEL,,skip,$1" | tee "$HARROW_RESULTS"
  exit
}

exports=()
if is_on aot_inductor; then
  [[ $HARROW_AXIS_MODE != training ]] || skip "AOTInductor cannot train"
  exports=(--exports)
fi

# --only bypasses the skip lists, so they are applied here.
if ! is_on no_skip && [[ -f $harness/$suite.yaml ]]; then
  list=$("$HARROW_ENV/python" "$HARROW_SUITE_DIR/find-skip-list" "$harness/$suite.yaml" "$HARROW_MODEL" "$device" \
    "$HARROW_AXIS_MODE" "${exports[@]}") || refuse "could not read the skip lists of $suite.yaml"
  [[ -z $list ]] || skip "listed under $list in $suite.yaml"
fi

# The harness runs `pip install git+URL` when an import fails. Where hashes are required, pip refuses every such URL.
export PIP_REQUIRE_HASHES=1 PIP_NO_INDEX=1
# Empty caches make compilation_latency a cold start, and go away with the attempt.
export TORCHINDUCTOR_CACHE_DIR=$PWD/inductor-cache TRITON_CACHE_DIR=$PWD/triton-cache
# torchbench.py looks for its models relative to the working directory.
[[ ! -e $HARROW_ENV/torchbench ]] || ln -s "$HARROW_ENV/torchbench" torchbenchmark
[[ ! -e $HARROW_ENV/libtbb.so ]] || export LD_PRELOAD=$HARROW_ENV/libtbb.so${LD_PRELOAD:+:$LD_PRELOAD}

command=("$HARROW_ENV/python" "$harness/$suite.py" "${flags[@]}" "--output=$HARROW_RESULTS")
echo "+ ${command[*]}"
# Not through a pipe, which a compile worker that outlives a crash would keep open.
: >harness.log
"${command[@]}" >>harness.log 2>&1 &
pid=$!
code=0
# The shell's own line about a crash would be taken for its cause.
{
  tail --lines=+1 --follow --sleep-interval=0.05 --pid="$pid" harness.log
  wait "$pid" || code=$?
} 2>/dev/null

# For weights that it cannot fetch, the harness blames the model: by a word, by a speedup of 0, or by writing no row.
has_not_loaded() {
  [[ ! -s $HARROW_RESULTS ]] ||
    grep -Eq '^[^,]*,[^,]*,[^,]*,(eager_fail_to_run|model_fail_to_load|0(\.0+)?)(,|$)' "$HARROW_RESULTS"
}
if ((code < 128)) && has_not_loaded && fault=$("$HARROW_ENV/python" "$HARROW_SUITE_DIR/hub-fault" harness.log); then
  refuse "could not fetch the model: $fault"
fi
exit "$code"
