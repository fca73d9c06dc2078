feeler_library(report feeler_campaign feeler_elf)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css style)
file(CONFIGURE OUTPUT page_style.inc CONTENT "R\"css(@style@)css\"\n" @ONLY)
