harrow_target(harrow-noise-replay PROGRAM SOURCES noise_replay.cc LINKS harrow_verdict)
