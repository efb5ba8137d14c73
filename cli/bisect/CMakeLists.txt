target_sources(harrow_cli PRIVATE findings.cc judge.cc target.cc trials.cc values.cc)
