# Lists the commits between two revisions, for the coordinator's bisections. See docs/guides/bisect.md.
name: git-log
params: {repo: "", good: "", bad: ""}
command: [./list-commits]
timeout: 30m
artifacts: [commits.txt]
