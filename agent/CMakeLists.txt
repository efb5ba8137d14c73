harrow_folder(
  devices COLD
  APART tool.cc # The fuzzers link a stand-in in its place.
  LINKS common_model)
harrow_folder(health LINKS agent_devices common_supervision)
harrow_folder(storage LINKS common_model common_supervision)
harrow_folder(execution LINKS agent_health agent_storage common_formats)
harrow_folder(link LINKS agent_execution common_rpc)

harrow_target(harrow_agent SOURCES agent.cc LINKS agent_link)
harrow_target(harrow-agent PROGRAM COLD SOURCES main.cc LINKS harrow_agent common_program)
