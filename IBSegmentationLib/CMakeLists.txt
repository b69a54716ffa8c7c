file(GLOB_RECURSE scripts RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS "*.py")
# The command line needs packages that Slicer does not bundle.
list(FILTER scripts EXCLUDE REGEX "^(cli/|__main__\\.py$)")

# WITH_SUBDIR installs this folder as a package beside the module's file.
slicerMacroBuildScriptedModule(
  NAME IBSegmentationLib
  SCRIPTS ${scripts}
  WITH_SUBDIR
  )
