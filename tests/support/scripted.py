"""A suite whose models pass, fail or take as long as a test says, whatever its params are."""

# Attempt N of a model does what word N of its plan says, or else what the last word says.
SCRIPTED = """
    set -- $(grep "^$HARROW_MODEL " "$SCRATCH/plan" || echo "$HARROW_MODEL pass")
    if [ "$HARROW_ATTEMPT" -lt $# ]; then shift "$HARROW_ATTEMPT"; else shift $(($# - 1)); fi
    case $1 in
      pass) row='"outcome": "pass"' ;;
      [0-9]*) row='"outcome": "pass", "metrics": {"ms": '$1'}' ;;
      *) row='"outcome": "fail", "status": "'$1'", "message": "'"$HARROW_MODEL died at 0x$$ in /tmp/run$$/a.py"'"' ;;
    esac
    echo "{$row}" >"$HARROW_RESULTS"
"""


def scripted(farm, models):
    farm.suite("s", SCRIPTED, list(models), results="harrow-jsonl", metrics={"ms": "lower"}, params={"commit": ""})


def night(farm, *options, code=0, name="nightly", **plan):
    (farm.scratch / "plan").write_text("".join(f"{model} {words}\n" for model, words in plan.items()))
    return farm.run("submit", "--suite", "s", "--name", name, "--wait", *options, code=code).stderr


def verdicts(farm, job="last"):
    return {model: (row["verdict"], row["attempts"]) for model, row in farm.results(job).items()}
