"""Jobs for hooks to run for, and their calls."""

from support.farm import wait_for


def finish_job(farm, model="good", name="nightly", token=None):
    variables = {"HARROW_TOKEN": token} if token else {}
    job = farm.submit(f"{{name: {name}, runs: [{{suite: s, models: [{model}]}}]}}", variables=variables)
    farm.run("wait", job, code=int(model == "bad"))
    return int(job)


def calls(farm, name="h"):
    """By job."""
    hook = next(hook for hook in farm.json("hook", "list") if hook["name"] == name)
    return {call["job"]: call for call in hook["calls"]}


def await_call(farm, job, state="passed", name="h"):
    def reached():
        call = calls(farm, name)[job]
        return call["state"] == state and call["tries"] > 0 and call

    return wait_for(reached, f"the call for job {job} to be {state}")


def set_secret(farm, name, value):
    farm.run("secret", "set", name, stdin=value.encode())
