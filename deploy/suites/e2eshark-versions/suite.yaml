# Turns "the newest IREE" and a ref of the harness into fixed versions, once for a whole job.
# See docs/guides/e2eshark.md.
name: e2eshark-versions
params:
  harness_ref: HEAD  # or a branch, a tag, refs/pull/N/head or a commit
  iree: newest       # or a version
  harness_repository: https://github.com/nod-ai/AMD-SHARK-TestSuite.git
  iree_links: https://iree.dev/pip-release-links.html
  checkout: auto     # as in e2eshark: what is already on the hosts is not looked up
  python: auto
command: [python3, ./e2eshark_versions.py]
timeout: 10m
