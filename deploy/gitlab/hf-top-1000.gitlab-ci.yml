# For the harness's repository on GitLab 17 or later: copy this file to .gitlab-ci.yml, and deploy/jobs/hf-top-1000.yaml
# to .harrow/. Store a submitter's token as the masked variable HARROW_TOKEN. The runner needs `harrow` and a route to
# the coordinator, but no GPU. See docs/guides/ci.md.
workflow:
  rules:
    # The farm runs the merge request's code with the suite's secrets, so forks are left out.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID
      variables:
        JOB_NAME: hf-top-1000-$CI_MERGE_REQUEST_IID
    # Only the nightly has the plain name, and with it the history.
    - if: $CI_PIPELINE_SOURCE == "schedule"
      variables:
        JOB_NAME: hf-top-1000
    - if: $CI_PIPELINE_SOURCE == "web"
      variables:
        JOB_NAME: hf-top-1000-manual

variables:
  IREE:
    description: An IREE version; empty for the newest
    value: ""

harrow:
  tags: [harrow]
  # A new push cancels it.
  interruptible: true
  # Time in the queue counts too.
  timeout: 15h
  script:
    # Without a token, harrow would use whatever the runner's user has stored.
    - test -n "$HARROW_TOKEN" || { echo "HARROW_TOKEN is empty; is it for protected branches only?"; exit 2; }
    # Not CI_REPOSITORY_URL, which holds a credential that everyone on the farm could then read.
    - >-
      harrow submit .harrow/hf-top-1000.yaml --wait --cancel-on-interrupt
      --request-id "gitlab-$CI_PROJECT_ID-$CI_JOB_ID"
      --set "run_name=$JOB_NAME"
      --set "harness_repository=$CI_PROJECT_URL.git"
      --set "harness_ref=$CI_COMMIT_SHA"
      --set "iree=$IREE"
      >"harrow-job-$CI_JOB_ID"
  # It also runs after a cancellation, which some executors carry out with no signal to harrow.
  after_script:
    - test -s "harrow-job-$CI_JOB_ID" || exit 0
    - job=$(cat "harrow-job-$CI_JOB_ID")
    - harrow cancel "$job"
    - mkdir -p harrow-reports
    - harrow report "$job" --output harrow-reports/junit.xml
    - harrow report "$job" --output harrow-reports/report.md
    - harrow report "$job" --format e2eshark --output harrow-reports
  artifacts:
    when: always
    expose_as: Harrow
    paths: [harrow-reports/]
    reports:
      junit: harrow-reports/junit.xml
