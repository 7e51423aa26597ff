# What `cmake --install` gives: the component "programs", and the component "development" with the
# libraries, headers, protos and the package for find_package(TokenBudget).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(TOKENBUDGET_PROGRAMS)
  install(TARGETS budgetd budgetctl COMPONENT programs)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)

foreach(name core client messages stubs)
  set_target_properties(tokenbudget_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS tokenbudget_${name} EXPORT TokenBudgetTargets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(DIRECTORY core/include/ client/include/ ${PROJECT_BINARY_DIR}/generated/tokenbudget
  TYPE INCLUDE FILES_MATCHING PATTERN *.h)
install(DIRECTORY proto/tokenbudget DESTINATION ${CMAKE_INSTALL_DATADIR}/tokenbudget/proto)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/TokenBudget)
install(EXPORT TokenBudgetTargets NAMESPACE TokenBudget:: DESTINATION ${package})
write_basic_package_version_file(TokenBudgetConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES .cmake/TokenBudgetConfig.cmake ${PROJECT_BINARY_DIR}/TokenBudgetConfigVersion.cmake
  DESTINATION ${package})
