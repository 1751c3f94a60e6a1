workspace(name = "numcast")

# For Bazel without modules. A parent defines @com_google_absl; docs/building.md shows how.
