find_package(Qt6 6.4 QUIET COMPONENTS Charts Network Widgets)
if(NOT Qt6_FOUND)
  message(STATUS "Leaving out rdmatgt-gui: it needs qt6-base-dev and qt6-charts-dev")
  return()
endif()

# The GUI's time goes to Qt's own code. Optimising ours harder would only slow the build.
add_compile_options($<$<NOT:$<CONFIG:Debug>>:-Og>)

# client/ and models/ know no widgets.
rdmatgt_library(gui_core
  SOURCES client/bundle.cpp client/daemon_source.cpp client/feed.cpp models/adapters.cpp
          models/cells.cpp models/changes.cpp models/commands.cpp models/events.cpp
          models/format.cpp models/load.cpp models/overview.cpp models/queues.cpp
          models/series.cpp models/sessions.cpp models/storage.cpp models/table_model.cpp
  PUBLIC Qt6::Core
  PRIVATE rdmatgt_api Qt6::Network)

rdmatgt_library(gui
  SOURCES dialogs/change_dialog.cpp main_window.cpp pages/adapters_page.cpp pages/events_page.cpp
          pages/overview_page.cpp pages/page.cpp pages/queues_page.cpp pages/sessions_page.cpp
          pages/storage_page.cpp widgets/chart.cpp widgets/flat_style.cpp widgets/guide.cpp
          widgets/parts.cpp widgets/sidebar.cpp widgets/table.cpp widgets/theme.cpp
          widgets/timeline.cpp
  PUBLIC rdmatgt_gui_core Qt6::Widgets
  PRIVATE Qt6::Charts)

add_executable(rdmatgt-gui main.cpp)
target_compile_definitions(rdmatgt-gui PRIVATE RDMATGT_GUI_VERSION="${PROJECT_VERSION}")
target_link_libraries(rdmatgt-gui PRIVATE rdmatgt_gui)
install(TARGETS rdmatgt-gui COMPONENT gui)
