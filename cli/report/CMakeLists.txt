target_sources(
  harrow_cli
  PRIVATE comparison.cc duplicates.cc e2eshark.cc e2eshark_summary.cc figures.cc inductor_log.cc junit.cc markdown.cc
          markup.cc report.cc workbook.cc xlsx.cc)
target_link_libraries(harrow_cli PRIVATE PkgConfig::XLSXWRITER pugixml::pugixml)
