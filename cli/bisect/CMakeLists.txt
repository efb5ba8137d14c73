target_sources(harrow_cli PRIVATE findings.cc judge.cc search.cc target.cc trials.cc values.cc)
