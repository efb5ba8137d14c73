harrow_folder(
  devices COLD
  APART tool.cc # The fuzzers link a stand-in in its place.
  LINKS common_model)
harrow_folder(execution LINKS common_formats common_supervision)
harrow_target(
  harrow_agent
  SOURCES
    agent.cc card_watch.cc courier.cc crew.cc disk_watch.cc enrolment.cc executor.cc kernel_log.cc spool.cc stream.cc
    workplace.cc storehouse.cc
  LINKS agent_execution agent_devices common_rpc)

harrow_target(harrow-agent PROGRAM COLD SOURCES main.cc LINKS harrow_agent common_program)
