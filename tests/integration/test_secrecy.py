"""Secrets in logs, artifacts and params; who owns a job; tokens that expire; and deleting a job."""

import base64
import ssl
import subprocess
import urllib.parse

import pytest

from support.api import Api
from support.environment import tool
from support.web import address_of, fetch

SECRET = "hf_0123/4567+89 abc?def>ghi~jkl"


def as_token(farm, name, *options):
    return {"variables": {"HARROW_TOKEN": farm.out("token", "create", name, *options)}}


def test_an_encoded_secret_is_masked(farm):
    farm.run("secret", "set", "KEY", stdin=SECRET.encode())
    encodings = [urllib.parse.quote(SECRET), urllib.parse.quote(SECRET, safe=""), urllib.parse.quote_plus(SECRET)]
    for lead in ("", "u:", "user:", "a:b", "four"):
        encodings += [
            code(f"{lead}{SECRET}\n".encode()).decode() for code in (base64.b64encode, base64.urlsafe_b64encode)
        ]
    farm.write("scratch/encoded", "\n".join([*encodings, "innocent"]))
    farm.suite("s", 'cat "$SCRATCH/encoded"', secrets=["KEY"])

    farm.run("submit", "--suite", "s", "--wait")

    *masked, last = farm.out("logs", "last").splitlines()
    assert (len(masked), last) == (len(encodings), "innocent")
    assert all("***" in line and len(line) < 20 for line in masked), masked


def test_a_secret_is_masked_wherever_base64_breaks_its_lines(farm):
    secret = "github_pat_" + "".join(f"{number:02x}" for number in range(100, 141))
    farm.run("secret", "set", "KEY", stdin=secret.encode())
    farm.suite("s", 'for lead in $(seq 0 60); do printf "%${lead}s%s" "" "$KEY" | base64; done', secrets=["KEY"])

    farm.run("submit", "--suite", "s", "--wait")

    pieces = farm.out("logs", "last").replace("ICAg", "*").replace("\n", "").split("*")
    assert max(map(len, pieces)) < 8


def test_a_text_artifact_is_masked_and_a_binary_one_goes_only_to_the_runs_that_need_it(farm):
    farm.run("secret", "set", "KEY", stdin=SECRET.encode())
    script = """
        echo "token=$KEY" >text; echo plain >plain; printf 'a\\0b' >clean.bin
        (head -c 1048570 /dev/zero; printf %s "$KEY") >wheel; cp wheel "$SCRATCH/wheel"
    """
    farm.suite("build", script, secrets=["KEY"], artifacts=["*"])
    farm.suite("use", 'cmp "$HARROW_INPUTS/build/wheel" "$SCRATCH/wheel"')
    job = farm.submit("runs: [{suite: build}, {suite: use, needs: build}]", "--wait")

    said = farm.run("artifacts", job, "--output", "out").stderr

    kept = {path.name: path.read_bytes() for path in (farm.root / "out").rglob("*") if path.is_file()}
    assert kept == {"text": b"token=***\n", "plain": b"plain\n", "clean.bin": b"a\0b"}
    assert "'wheel' of build holds a secret" in said and "withheld" in farm.out("logs", job, "build")
    assert "is withheld" in farm.run("repro", job, "use", "--output", "repro").stderr
    [wheel] = [artifact for artifact in farm.json("artifacts", job) if artifact["withheld"]]
    assert Api(farm.coordinator.token).status("ReadArtifact", digest=wheel["sha256"]) == "FAILED_PRECONDITION"


def test_a_param_that_holds_a_long_secret_is_refused_without_repeating_it(farm):
    farm.run("secret", "set", "KEY", stdin=b"0123456789abcdef")
    farm.run("secret", "set", "SHORT", stdin=b"main")
    farm.suite("s", "true", params={"url": ""})
    job = farm.out("submit", "--suite", "s", "--set", "url=main", "--wait")
    url = "https://0123456789abcdef@example.org"
    in_a_run = farm.write("run.yaml", f"runs: [{{suite: s, params: {{url: '{url}'}}}}]")

    for command in (
        ["submit", "--suite", "s", "--set", f"url={url}"],
        ["submit", in_a_run],
        ["rerun", job, "--set", f"url={url}"],
    ):
        message = farm.refusal(*command)
        assert "param url holds the secret KEY" in message and "0123" not in message


def test_only_its_owner_or_an_admin_cancels_a_job(bare_farm):
    farm = bare_farm
    farm.suite("s", "true")
    ann, bob = as_token(farm, "ann"), as_token(farm, "bob")
    superseding = "{concurrency: {group: g, cancel_in_progress: true}, runs: [{suite: s}]}"

    def states():
        return [job["state"] for job in reversed(farm.json("jobs"))]

    first = farm.submit(superseding, "--queue-anyway", **ann)
    assert "belongs to ann" in farm.refusal("cancel", first, code=4, **bob)
    farm.submit(superseding, "--queue-anyway", **bob)
    assert states() == ["queued", "queued"]

    third = farm.submit(superseding, "--queue-anyway", **ann)
    assert states() == ["cancelled", "queued", "queued"]
    farm.run("cancel", third, **ann)
    farm.submit(superseding, "--queue-anyway")
    assert states() == ["cancelled", "cancelled", "cancelled", "queued"]


def test_a_token_expires_and_the_list_says_when_each_was_last_used(bare_farm):
    farm = bare_farm
    brief, used = as_token(farm, "brief", "--expires", "1ms"), as_token(farm, "used", "--expires", "1d")
    as_token(farm, "unused")

    def tokens():
        return {token["name"]: token for token in farm.json("token", "list")}

    assert "has expired" in farm.refusal("jobs", code=4, **brief)
    browser = Api(used["variables"]["HARROW_TOKEN"]).call("OpenDashboard")

    listed = tokens()
    assert [name for name, token in listed.items() if token["expires_at"]] == ["brief", "used"]
    assert [name for name, token in listed.items() if token["last_used_at"]] == ["admin", "used"]
    assert browser.expires_at.ToJsonString()[:19] == listed["used"]["expires_at"][:19]
    farm.coordinator.stop()
    farm.coordinator.start()
    assert tokens()["used"]["last_used_at"]
    farm.run("jobs", **as_token(farm, "brief"))


def files_holding(folder, text):
    return {path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()}


def test_a_deleted_job_is_in_no_file_and_the_backups_that_hold_it_are_named(farm):
    script = """
        echo "$HARROW_PARAM_WORD" | tee artifact; echo same >shared; echo "out=$HARROW_PARAM_WORD" >"$HARROW_OUTPUTS"
        for n in $(seq 300); do echo '{"case": "'$HARROW_PARAM_WORD$n'", "outcome": "fail"}'; done >"$HARROW_RESULTS"
    """
    prepare = 'echo "$HARROW_PARAM_WORD" | tee artifact; echo "tool=$HARROW_PARAM_WORD" >"$HARROW_VERSIONS"'
    farm.suite("s", script, ["a", "b"], prepare, params={"word": ""}, results="harrow-jsonl", artifacts=["*"])

    def submit(word):
        return farm.out("submit", "--suite", "s", "--name", f"{word}-x", "--set", f"word={word}", "--wait", code=1)

    kept = submit("innocent")
    farm.run("backup", "before")
    job = submit("embargoed")
    holder = farm.out("backup", "after")
    later = submit("innocent")
    results = farm.json("results", kept)
    assert len(files_holding(farm.coordinator.data, "embargoed")) > 3

    assert farm.out("delete", job) == holder

    assert files_holding(farm.coordinator.data, "embargoed") == set()
    assert "there is no job" in farm.refusal("show", job)
    assert farm.json("results", kept) == results
    assert f"job {job}" in farm.out("audit", "--limit", 1)
    farm.run("artifacts", later, "--output", "out")
    farm.run("check")
    assert int(submit("innocent")) == int(later) + 1


def test_a_job_that_others_still_depend_on_is_not_deleted(farm):
    farm.suite("s", 'await "$HARROW_PARAM_GO"', params={"go": "now"})
    farm.release("now")
    base = farm.out("submit", "--suite", "s", "--wait")
    rerun = farm.out("rerun", base, "--wait")
    held = farm.out("submit", "--suite", "s", "--set", "go=later", "--gate", "baseline", "--baseline", base)

    assert "harrow cancel" in farm.refusal("delete", held)
    assert f"first delete job {rerun}" in farm.refusal("delete", base)
    farm.run("delete", rerun)
    assert f"baseline of job {held}" in farm.refusal("delete", base)

    farm.release("later")
    farm.run("wait", held)
    farm.run("delete", base)
    farm.run("report", held)
    farm.run("rerun", held, "--wait")


def serve_everywhere(farm, *options):
    """On every address of the host, though only loopback is called."""
    farm.coordinator.stop()
    farm.coordinator.http_address = "0.0.0.0:0"
    farm.coordinator.start("--advertise", farm.coordinator.address, *options)
    return farm.coordinator.log.read_text().rpartition(" on 0.0.0.0:")[2].split()[0]


def test_off_loopback_the_dashboard_takes_tokens_only_over_tls(bare_farm):
    farm = bare_farm
    port = serve_everywhere(farm)
    trust = ssl.create_default_context(cafile=farm.coordinator.data / "authority.crt")

    assert address_of(farm) == f"https://127.0.0.1:{port}/"
    assert fetch(address_of(farm) + "metrics", farm.coordinator.token, trust=trust)[0] == 200
    plain = {
        path: fetch(f"http://127.0.0.1:{port}/{path}", farm.coordinator.token) for path in ("", "metrics", "healthz")
    }
    assert [answer[0] for answer in plain.values()] == [400, 400, 200]
    assert address_of(farm) in plain[""][1]
    assert "PRIVATE" not in (farm.coordinator.data / "authority.crt").read_text()


@pytest.mark.parametrize("url", ["https://farm.example.org/", "http://localhost:7412/"])
def test_behind_a_proxy_or_a_tunnel_it_stays_plain(bare_farm, url):
    port = serve_everywhere(bare_farm, "--http-url", url)
    assert (address_of(bare_farm), fetch(f"http://127.0.0.1:{port}/metrics", bare_farm.coordinator.token)[0]) == (
        url,
        200,
    )


def test_the_dashboard_uses_the_labs_certificate(bare_farm):
    farm = bare_farm
    certificate, key = farm.root / "lab.crt", farm.root / "lab.key"
    request = (
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [tool("openssl"), *request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )

    serve_everywhere(farm, "--http-cert", certificate, "--http-key", key)

    assert fetch(address_of(farm), trust=ssl.create_default_context(cafile=certificate))[0] == 200
