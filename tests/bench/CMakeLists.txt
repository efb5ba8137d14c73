harrow_target(harrow-noise-replay PROGRAM SOURCES noise_replay.cc LINKS coordinator_verdict)
harrow_target(harrow-schedule-replay PROGRAM SOURCES schedule_replay.cc LINKS coordinator_scheduler)
harrow_target(harrow-load PROGRAM SOURCES load/main.cc LINKS common_rpc common_model)
