# cmake -DPAGES=a.md|b.md -DOUTPUT=snippets.cc -P ExtractSnippets.cmake
# Makes each cpp block the body of a function that returns absl::Status, and a main that runs them
# all. Errors and failed asserts name the line of the page.
set(includes "#include <array>\n#include <iostream>\n#include <string>\n#include <vector>\n")
string(APPEND includes "#include \"numcast/numcast.h\"\n")
set(functions)
set(calls)
set(number 0)

function(add_line_count variable text)
  string(REGEX REPLACE "[^\n]+" "" newlines "${text}")
  string(LENGTH "${newlines}" count)
  math(EXPR sum "${${variable}} + ${count}")
  set(${variable} ${sum} PARENT_SCOPE)
endfunction()

string(REPLACE "|" ";" PAGES "${PAGES}")
foreach(page IN LISTS PAGES)
  file(READ ${page} text)
  cmake_path(GET page FILENAME name)
  set(line 1)
  string(FIND "${text}" "```cpp\n" fence)
  while(NOT fence EQUAL -1)
    math(EXPR start "${fence} + 7")
    string(SUBSTRING "${text}" 0 ${start} before)
    add_line_count(line "${before}")
    string(SUBSTRING "${text}" ${start} -1 text)
    string(FIND "${text}" "```" end)
    string(SUBSTRING "${text}" 0 ${end} block)
    string(REGEX MATCHALL "#include [^\n]*\n" own_includes "${block}")
    string(REGEX REPLACE "#include [^\n]*" "" block "${block}")
    string(APPEND includes ${own_includes})
    math(EXPR number "${number} + 1")
    string(APPEND functions "absl::Status Block${number}() {\n#line ${line} \"${name}\"\n"
      "${block}return absl::OkStatus();\n}\n")
    string(APPEND calls "  failed |= Fails(\"${name}:${line}\", Block${number}());\n")
    string(FIND "${text}" "```cpp\n" fence)
  endwhile()
endforeach()
if(number EQUAL 0)
  message(FATAL_ERROR "The pages have no cpp block.")
endif()

# NDEBUG changes only after the other headers, which must match the compiled libraries.
file(WRITE ${OUTPUT} "${includes}#undef NDEBUG
#include <cassert>
bool Fails(const char* place, const absl::Status& status) {
  if (!status.ok()) std::cerr << place << \": \" << status << '\\n';
  return !status.ok();
}
${functions}int main() {
  bool failed = false;
${calls}  return failed ? 1 : 0;
}
")
