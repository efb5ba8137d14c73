harrow_target(harrow-noise-replay O1 PROGRAM SOURCES noise_replay.cc LINKS coordinator_verdict)
harrow_target(harrow-pairs-simulation O1 PROGRAM SOURCES pairs_simulation.cc LINKS coordinator_verdict)
harrow_target(harrow-schedule-replay O1 PROGRAM SOURCES schedule_replay.cc LINKS coordinator_scheduler)
harrow_target(harrow-load O2 PROGRAM SOURCES load/main.cc LINKS common_rpc common_model)
