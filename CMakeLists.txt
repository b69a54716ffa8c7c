cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(IBSegmentation)

# docs/publishing.md lists what to add here once the repository has a public address.
set(EXTENSION_CONTRIBUTORS "The IBSegmentation contributors")
set(EXTENSION_DESCRIPTION "Measure tissues, update a plan during surgery and outline structures, with no training, by the information bottleneck.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(IBSegmentation)
add_subdirectory(IBSegmentationLib)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
