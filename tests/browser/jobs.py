"""Jobs that several tests look at."""

import json

TAG = "<img src=x onerror=alert('#1&2')>"


def import_night(farm, date, rows, *options, name="night"):
    path = farm.write("night.jsonl", "\n".join(map(json.dumps, rows)))
    return farm.out("import", "--suite", "s", "--from", "harrow-jsonl", "--name", name, "--date", date, *options, path)
