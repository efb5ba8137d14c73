#!/bin/sh
# Stands in for git and Python. It notes each argument, and does just enough for a suite's scripts to go on.
printf '%s\n' "$@" >>"$RECORD"
case "$*" in
  "init --quiet /"*) cp -R "$CHECKOUT" "$3" ;;
  "-m venv "*) mkdir -p "$3/bin" && ln -s "$0" "$3/bin/python" ;;
  "-c "*sys.executable* | "-c "*shutil.which*) echo "$0" ;;
  "-m pytorch_build "* | *e2eshark_task.py | *e2eshark_versions.py) exec "$REAL_PYTHON" -B "$@" ;;
esac
