"""`harrow up`, `down` and `run`."""

SUITE = "name: hello\ncommand: [echo, 'hello {{model}}']\nlists: {all: [a, b]}"


def test_run_needs_no_set_up_and_results_outlive_the_farm(no_farm):
    farm = no_farm
    farm.write("hello/suite.yaml", SUITE)
    farm.write("jobs/greet.yaml", "runs: [{suite: ../hello, runner: {vendor: cpu}}]")
    assert "harrow up" in farm.refusal("jobs", code=4)

    assert farm.out("run", "jobs/greet.yaml") == "1"
    farm.run("down")
    assert "harrow up" in farm.refusal("results", "last", code=4)
    farm.run("up", "--cpu-slots", "3")
    farm.run("down")
    farm.run("up")

    assert farm.outcomes("greet") == {"a": "pass", "b": "pass"}
    assert farm.out("logs", "last", "b") == "hello b"
    [agent] = farm.json("agents")
    assert (agent["state"], sum(device["vendor"] == "cpu" for device in agent["devices"])) == ("online", 3)


def test_up_and_down_can_be_repeated_and_raced(no_farm):
    farm = no_farm
    assert "was not running" in farm.run("down").stderr

    assert [racer.wait() for racer in [farm.start("up") for _ in range(3)]] == [0, 0, 0]

    assert [agent["state"] for agent in farm.json("agents")] == ["online"]
    assert "is down" in farm.run("down").stderr
    assert "was not running" in farm.run("down").stderr


def test_up_says_why_a_program_did_not_start(no_farm):
    assert "cannot name a label" in no_farm.refusal("up", "--label", "arch=x", code=4)
    assert "given twice" in no_farm.refusal("up", "--label", "pool=a", "--label", "pool=b", code=4)
