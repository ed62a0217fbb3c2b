slipway_library(autoscaler_service PUBLIC autoscaler transport)

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_custom_target(image
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/scripts/oci_image.py $<TARGET_FILE:slipway>
            ${PROJECT_VERSION} ${PROJECT_BINARY_DIR}/slipway-image.tar
    DEPENDS slipway)
endif()
