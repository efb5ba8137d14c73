harrow_target(
  harrow_devices
  SOURCES
    devices/allocation.cc devices/amd.cc devices/cpu.cc devices/discovery.cc devices/host.cc devices/intel.cc
    devices/nvidia.cc devices/tool.cc
  LINKS harrow_common harrow_log)

harrow_target(
  harrow_execution
  SOURCES
    execution/artifacts.cc execution/attempt_log.cc execution/conclusion.cc execution/container.cc
    execution/containment.cc execution/fault_signatures.cc execution/sieve.cc execution/task_user.cc
  LINKS harrow_supervision harrow_log)

harrow_target(harrow_storehouse SOURCES storehouse.cc LINKS harrow_supervision harrow_log Threads::Threads)

harrow_target(
  harrow_agent
  SOURCES
    agent.cc card_watch.cc courier.cc crew.cc disk_watch.cc enrolment.cc executor.cc kernel_log.cc spool.cc stream.cc
    workplace.cc
  LINKS harrow_storehouse harrow_execution harrow_devices harrow_client Threads::Threads)

harrow_target(harrow-agent PROGRAM SOURCES main.cc LINKS harrow_agent CLI11::CLI11)
