"""Real harnesses' lists and result files, checked against a plain reading of each."""

import csv
import json
import re
from collections import Counter

from support.environment import real_data


def test_every_upstream_list_loads_with_its_names(bare_farm):
    farm = bare_farm
    farm.suite("s", "", [])
    paths = [*real_data("dynamo/lists").rglob("*.txt"), *real_data("e2eshark/shards").glob("*.txt")]
    assert len(paths) > 30

    for path in paths:
        farm.run("list", "set", "s", "all", path)

        lines = [line.strip() for line in path.read_text().splitlines()]
        names = [re.split("[, ]", line)[0] for line in lines if line and not line.startswith("#")]
        assert [row["model"] for row in farm.json("list", "show", "s", "all")] == list(dict.fromkeys(names)), path


def replay(farm, result_format, path, models):
    """Runs a suite that answers with the file for each of the models."""
    farm.suite("s", 'cp "$HARROW_PARAM_FILE" "$HARROW_RESULTS"', models, results=result_format, params={"file": ""})
    farm.start("submit", "--suite", "s", "--set", f"file={path}", "--retries", "0", "--wait").communicate()
    return farm.json("results", "last")


def test_every_dynamo_file_gives_its_statuses_and_speedups(farm):
    paths = [path for path in real_data("dynamo/results").rglob("*.csv") if "compilation_metrics" not in path.name]
    assert len(paths) > 10

    for path in paths:
        first_rows = {row["name"]: row for row in reversed(list(csv.DictReader(path.read_text().splitlines())))}
        results = replay(farm, "dynamo-csv", path, list(first_rows))

        assert [result["model"] for result in results] == list(first_rows)
        for result in results:
            row = first_rows[result["model"]]
            speedup = float(row.get("speedup", 0))
            assert (result["outcome"] == "pass") == (row.get("accuracy") == "pass" or speedup > 0), (path, row)
            assert (result["status"], result["metrics"].get("speedup", 0)) == (row.get("accuracy", ""), speedup)


def test_a_night_of_e2eshark_gives_its_statuses(farm):
    path = real_data("e2eshark/status-json/rocm/combined_reports_unique.json")
    statuses = {model: entry["exit_status"] for model, entry in json.loads(path.read_text()).items()}

    results = replay(farm, "e2eshark-json", path, [*statuses, "hf_absent"])

    assert results.pop()["outcome"] == "error"
    assert {result["model"]: result["status"] for result in results} == statuses
    assert all((result["outcome"] == "pass") == (result["status"] == "PASS") for result in results)


def test_pytests_files_give_their_cases(farm):
    def read(name):
        return replay(farm, "junit-xml", real_data(f"dynamo/junit/pytest_{name}.xml"), ["test_ops.py"])

    assert Counter(result["outcome"] for result in read("mixed")) == {"pass": 5, "fail": 3, "skip": 2}
    assert "No module named 'no_such_extension'" in read("collection_error")[0]["message"]
    assert [result["outcome"] for result in read("empty") if not result["case"]] == ["error"]
