if(NOT TARGET hip::host)
  add_library(hip::host INTERFACE IMPORTED)
  # As flags, the library gives programs no run path. It may be a stub, which must never be loaded.
  set_target_properties(hip::host PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__
    INTERFACE_INCLUDE_DIRECTORIES "${WAVETANK_HIP_ROOT}/include"
    INTERFACE_LINK_LIBRARIES "amdhip64"
    INTERFACE_LINK_OPTIONS "-L${WAVETANK_HIP_ROOT}/lib")

  add_library(hip::device INTERFACE IMPORTED)
  set_target_properties(hip::device PROPERTIES INTERFACE_LINK_LIBRARIES hip::host)
  foreach(architecture IN LISTS GPU_TARGETS AMDGPU_TARGETS)
    set_property(TARGET hip::device APPEND PROPERTY
      INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:--offload-arch=${architecture}>")
  endforeach()
endif()
