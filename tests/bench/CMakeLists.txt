harrow_target(harrow-noise-replay PROGRAM SOURCES noise_replay.cc LINKS harrow_verdict)
harrow_target(harrow-schedule-replay PROGRAM SOURCES schedule_replay.cc LINKS harrow_scheduler)
harrow_target(harrow-load PROGRAM SOURCES load/main.cc LINKS harrow_client)
