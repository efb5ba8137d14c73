harrow_target(
  harrow_scheduler
  SOURCES
    scheduler/backlog.cc scheduler/closing.cc scheduler/cron.cc scheduler/environments.cc scheduler/offers.cc
    scheduler/rehearsal.cc scheduler/reruns.cc scheduler/scheduler.cc scheduler/selector.cc scheduler/turns.cc
  LINKS harrow_common)

harrow_target(harrow_health SOURCES health/streak.cc LINKS harrow_common)
harrow_target(
  harrow_verdict
  SOURCES
    verdict/case.cc verdict/change.cc verdict/expectations.cc verdict/gate.cc verdict/locality.cc verdict/noise.cc
    verdict/signature.cc verdict/task.cc
  LINKS harrow_common PkgConfig::RE2)
harrow_target(
  harrow_store
  SOURCES
    store/agents.cc store/attempts.cc store/audit.cc store/blobs.cc store/chunks.cc store/database.cc store/devices.cc
    store/durations.cc store/expectations.cc store/filter.cc store/history.cc store/hooks.cc store/integrity.cc
    store/jobs.cc store/json.cc store/logs.cc store/migrations.cc store/pools.cc store/reserve.cc store/results.cc
    store/retention.cc store/schedules.cc store/secrets.cc store/suites.cc store/tasks.cc store/tokens.cc
  LINKS harrow_common SQLite::SQLite3)
harrow_target(
  harrow_farm
  SOURCES
    farm/acceptance.cc farm/access.cc farm/allocations.cc farm/assignment.cc farm/audit.cc farm/backup.cc
    farm/catalogue.cc farm/causes.cc farm/comparison.cc farm/describe.cc farm/estimates.cc farm/event_loop.cc
    farm/expansion.cc farm/expectations.cc farm/farm.cc farm/filters.cc farm/flaky.cc farm/fleet.cc farm/forecast.cc
    farm/history.cc farm/hooks.cc farm/import.cc farm/integrity.cc farm/job_request.cc farm/jobs.cc farm/judging.cc
    farm/meters.cc farm/metrics.cc farm/param_trace.cc farm/placement.cc farm/planner.cc farm/pools.cc
    farm/precedents.cc farm/quarantine.cc farm/queries.cc farm/rate_limit.cc farm/reproduction.cc farm/rerun.cc
    farm/retention.cc farm/roster.cc farm/runs.cc farm/schedules.cc farm/secrets.cc farm/settle.cc farm/stage.cc
    farm/standards.cc farm/start.cc farm/submit.cc farm/transfers.cc farm/triage.cc farm/usage.cc farm/waiting.cc
  LINKS harrow_scheduler harrow_health harrow_verdict harrow_store harrow_log PkgConfig::PROMETHEUS Threads::Threads)
harrow_target(harrow_pools SOURCES pools/pool_driver.cc pools/slurm.cc LINKS harrow_farm harrow_supervision)
harrow_target(
  harrow_service
  SOURCES
    service/admin_service.cc service/agent_service.cc service/authority.cc service/dispatcher.cc
    service/farm_service.cc service/server.cc service/work_stream.cc
  LINKS harrow_farm harrow_pools harrow_client gRPC::grpc++_reflection Boost::headers)

harrow_target(
  harrow_web
  SOURCES web/assets.cc web/calls.cc web/http_server.cc web/site.cc
  LINKS harrow_farm Boost::headers Threads::Threads)

harrow_target(
  harrow_triggers
  SOURCES triggers/hook_runner.cc triggers/housekeeper.cc
  LINKS harrow_farm harrow_supervision)
harrow_target(harrow-coordinator PROGRAM SOURCES main.cc LINKS harrow_service harrow_triggers harrow_web CLI11::CLI11)
harrow_use_jemalloc(harrow-coordinator)

harrow_embed(migrations.inc store/migrations [[R"file(@content@)file",]])
harrow_embed(dashboard.inc web/dashboard [[{"@name@", R"file(@content@)file"},]])
