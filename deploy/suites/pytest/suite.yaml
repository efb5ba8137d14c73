# Any repository's pytest tests. See docs/guides/pytest.md.
name: pytest
params:
  repo: ""           # a URL, or an absolute path
  ref: HEAD          # a branch, a tag or a commit
  install: ""        # arguments of `pip install`, such as -e .[test]; without them, `python` is used as it is
  paths: ""          # files, folders or node ids
  args: ""           # pytest's options
  case_timeout: 10m
  python: python3
source: {repository: "{{repo}}", param: ref, resolve: [./resolve]}
prepare: {command: [./prepare], key: [repo, ref, install, python]}
discover: {command: [./discover], scope: [paths, args], timeout: 1h}
command: [./run]
selects: cases
results: harrow-jsonl
timeout: 12h
