target_sources(harrow_cli PRIVATE e2eshark_tree.cc import_format.cc inductor_log.cc result_file.cc tasks.cc)
