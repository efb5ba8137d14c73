# shellcheck shell=bash

# harness_folder CHECKOUT: prints the folder of run.py, which upstream renamed along with the repository.
harness_folder() {
  local name
  for name in alt_e2eamdshark alt_e2eshark; do
    if [[ -f $1/$name/run.py ]]; then
      echo "$1/$name"
      return
    fi
  done
  echo "$1 has neither alt_e2eamdshark/run.py nor alt_e2eshark/run.py" >&2
  return 1
}
