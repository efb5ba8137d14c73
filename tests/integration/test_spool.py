"""An attempt's folder may have been another's, and nothing of that shows."""

import pytest

from support.farm import wait_for


def run_until_recycled(farm, model):
    farm.run("submit", "--suite", "s", "--model", model, "--wait")
    data = farm.agents["a1"].data
    wait_for(lambda: not list(data.glob("attempts/*")) and not list(data.glob("spares/*/*/litter")), "a spare folder")


@pytest.mark.parametrize(
    "mess",
    [
        "true",
        'echo noise; touch litter "$HARROW_ENV/litter" "$HARROW_INPUTS/litter"; echo a=b >"$HARROW_OUTPUTS"',
        'chmod 500 . "$HARROW_ENV"',
        'rmdir "$HARROW_ENV"; ln -s "$SCRATCH" "$HARROW_ENV"',
    ],
    ids=["nothing", "files", "modes", "link"],
)
def test_a_task_finds_nothing_of_the_one_before(farm, mess):
    look = 'stat -c "%a %F" . "$HARROW_ENV" "$HARROW_INPUTS"; ls -A . "$HARROW_ENV" "$HARROW_INPUTS" | grep -c litter'
    script = f'pwd >>"$SCRATCH/places"; if [ $HARROW_MODEL = messy ]; then {mess}; else {look}; fi; exit 0'
    farm.suite("s", script, ["messy", "tidy"])

    for model in ["tidy", "messy", "tidy", "messy", "tidy"]:
        run_until_recycled(farm, model)

    assert len({farm.out("logs", job, "tidy") for job in (1, 3, 5)}) == 1
    assert farm.json("show", "last")["runs"][0]["outputs"] == {}
    assert len(set(farm.lines("places"))) == 5


def test_a_restarted_agent_does_not_take_the_last_attempts_report_for_this_ones(farm):
    script = '[ $HARROW_MODEL = passes ] && exit; echo x >>"$SCRATCH/started"; await go; exit 1'
    farm.suite("s", script, ["passes", "fails"])
    agent = farm.agents["a1"]
    for _ in range(2):
        run_until_recycled(farm, "passes")
    farm.run("submit", "--suite", "s", "--model", "fails", "--retries", "0")
    farm.await_lines("started")
    assert list(agent.data.glob("attempts/*/report"))

    agent.kill()
    agent.start()
    farm.release("go")

    farm.run("wait", "last", code=1)
    assert [attempt["outcome"] for attempt in farm.json("attempts", "last")] == ["error", "fail"]


@pytest.mark.parametrize(("limit", "is_whole"), [("64KiB", False), ("none", True)])
def test_an_agent_keeps_as_much_of_a_log_as_it_is_told_to(bare_farm, limit, is_whole):
    bare_farm.add_agent("a1", "--log-limit", limit)
    bare_farm.suite("s", "seq 100000")
    bare_farm.run("submit", "--suite", "s", "--wait")

    log = bare_farm.run("logs", "last", "s").stdout.decode()

    whole = "".join(f"{number}\n" for number in range(1, 100001))
    cut = f"{whole[:32768]}\n[harrow: {len(whole) - 65536} bytes left out]\n{whole[-32768:]}"
    assert log == (whole if is_whole else cut)
