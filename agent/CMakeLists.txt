harrow_folder(
  devices Og
  APART tool.cc # The fuzzers link a stand-in in its place.
  LINKS common_model)
harrow_folder(health O1 LINKS agent_devices common_supervision)
harrow_folder(storage O1 LINKS common_model common_supervision)
harrow_folder(execution O2 LINKS agent_health agent_storage common_formats)
harrow_folder(link O1 LINKS agent_execution common_rpc)

harrow_target(harrow_agent O1 SOURCES agent.cc LINKS agent_link)
harrow_target(harrow-agent Og PROGRAM SOURCES main.cc host_check.cc LINKS harrow_agent common_program)
