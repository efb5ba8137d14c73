# Any CMake project's tests. See docs/guides/ctest.md.
name: ctest
params: {repo: "", ref: HEAD, install: "", paths: "", args: "", case_timeout: 10m}
source: {repository: "{{repo}}", param: ref, resolve: [./resolve]}
prepare: {command: [./prepare], key: [repo, ref, install], timeout: 4h}
discover: {command: [./discover], scope: [paths, args], timeout: 1h}
command: [./run]
selects: models
results: harrow-jsonl
timeout: 12h
