target_sources(harrow_cli PRIVATE baseline_files.cc scope.cc sheet.cc sheet_csv.cc transfer.cc view.cc)
