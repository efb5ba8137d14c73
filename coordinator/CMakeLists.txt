harrow_target(
  harrow_scheduler
  SOURCES
    scheduler/backlog.cc scheduler/cron.cc scheduler/environments.cc scheduler/offers.cc scheduler/rehearsal.cc
    scheduler/reruns.cc scheduler/scheduler.cc scheduler/selector.cc scheduler/turns.cc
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
    store/jobs.cc store/json.cc store/logs.cc store/migrations.cc store/reserve.cc store/results.cc store/retention.cc
    store/schedules.cc store/secrets.cc store/suites.cc store/tasks.cc store/tokens.cc
  LINKS harrow_common SQLite::SQLite3)
harrow_target(
  harrow_farm
  SOURCES
    farm/acceptance.cc farm/access.cc farm/assignment.cc farm/audit.cc farm/background.cc farm/backup.cc
    farm/catalogue.cc farm/causes.cc farm/comparison.cc farm/describe.cc farm/estimates.cc farm/event_loop.cc
    farm/expansion.cc farm/expectations.cc farm/farm.cc farm/filters.cc farm/flaky.cc farm/fleet.cc farm/forecast.cc
    farm/history.cc farm/hooks.cc farm/import.cc farm/integrity.cc farm/job_request.cc farm/jobs.cc farm/judging.cc
    farm/param_trace.cc farm/placement.cc farm/planner.cc farm/quarantine.cc farm/queries.cc farm/reproduction.cc
    farm/rerun.cc farm/retention.cc farm/roster.cc farm/runs.cc farm/schedules.cc farm/settle.cc farm/stage.cc
    farm/standards.cc farm/start.cc farm/submit.cc farm/transfers.cc farm/triage.cc farm/usage.cc farm/waiting.cc
  LINKS harrow_scheduler harrow_health harrow_verdict harrow_store harrow_log Threads::Threads)
harrow_target(
  harrow_service
  SOURCES
    service/admin_service.cc service/agent_service.cc service/authority.cc service/dispatcher.cc
    service/farm_service.cc service/rate_limit.cc service/server.cc service/work_stream.cc
  LINKS harrow_farm harrow_client gRPC::grpc++_reflection Boost::headers)

harrow_target(harrow_web SOURCES web/http_server.cc LINKS harrow_common Boost::headers Threads::Threads)

harrow_target(
  harrow_triggers
  SOURCES triggers/hook_runner.cc triggers/housekeeper.cc
  LINKS harrow_farm harrow_supervision)
harrow_target(harrow-coordinator PROGRAM SOURCES main.cc LINKS harrow_service harrow_triggers harrow_web CLI11::CLI11)

file(GLOB migrations CONFIGURE_DEPENDS store/migrations/*.sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
foreach(migration IN LISTS migrations)
  file(READ ${migration} sql)
  string(APPEND migration_literals "R\"sql(${sql})sql\",\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/migrations.inc CONTENT "@migration_literals@" @ONLY)
