# A user's project, in C alone. It fetches Outcrop from OUTCROP_URL, or else finds an installed one.
cmake_minimum_required(VERSION 3.21)
project(Application LANGUAGES C)

if(OUTCROP_URL)
  include(FetchContent)
  FetchContent_Declare(Outcrop GIT_REPOSITORY ${OUTCROP_URL} GIT_TAG main ${FOLDERS})
  FetchContent_MakeAvailable(Outcrop)
else()
  find_package(Outcrop 0.1 REQUIRED)
endif()

add_executable(application main.c)
target_link_libraries(application PRIVATE Outcrop::rknnrt)
