find_package(Boost CONFIG REQUIRED)
tokenbudget_library(placement SOURCES placement.cc PRIVATE Boost::headers)
