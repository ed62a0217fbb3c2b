slipway_library(base
  PUBLIC Boost::headers fmt::fmt Threads::Threads
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::sodium PkgConfig::yaml
          nlohmann_json::nlohmann_json utf8cpp)
target_include_directories(base PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
