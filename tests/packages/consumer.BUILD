# scripts/lib/bazel.sh puts this in a workspace of its own, with the files that it names.
cc_binary(
    name = "core_only",
    srcs = ["core_only.cc"],
    deps = ["@numcast//:core"],
)

cc_binary(
    name = "only_c",
    srcs = ["only_c.c"],
    deps = ["@numcast//:c_api"],
)

cc_binary(
    name = "digest",
    srcs = glob(["platforms/digest*"]) + [
        "platforms/float_unit_cases.cc",
        "support/backends.h",
        "support/matrices.h",
    ],
    deps = ["@numcast"],
)
